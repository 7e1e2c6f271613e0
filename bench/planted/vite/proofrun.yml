app:
  install: npm ci
  setup: npx vite build
  start: npx vite preview --port $PORT --strictPort
