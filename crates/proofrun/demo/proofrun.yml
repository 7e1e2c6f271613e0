environments:
  staging: { url: "STAGING_URL" } # runs the pull request's code
  main: { url: "MAIN_URL" } # runs the main branch
base: main
plans:
  Smoke: [Browsing, Checkout]
default: { plan: Smoke, environment: staging }
