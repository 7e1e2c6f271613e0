app:
  install: python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt
  setup: .venv/bin/python manage.py migrate && .venv/bin/python manage.py loaddata seed
  start: .venv/bin/python manage.py runserver --noreload $PORT
