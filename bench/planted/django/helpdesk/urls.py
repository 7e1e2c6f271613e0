from django.urls import path

from tickets import views

urlpatterns = [
    path("", views.index, name="index"),
    path("tickets/new/", views.new, name="new"),
    path("tickets/<int:pk>/", views.detail, name="detail"),
    path("tickets/<int:pk>/toggle/", views.toggle, name="toggle"),
    path("tickets/<int:pk>/delete/", views.delete, name="delete"),
    path("stats/", views.stats, name="stats"),
]
