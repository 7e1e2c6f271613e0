# Proofrun's own dashboard is tested by the cases in qa/. Its README says how they are run.
plans:
  Dashboard: [Requests, Cases, Project settings, Workspace settings, Credits, Deliveries, Roles, On a phone]
