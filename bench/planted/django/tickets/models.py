from django.db import models


class Ticket(models.Model):
    title = models.CharField(max_length=120)
    email = models.EmailField()
    description = models.TextField()
    priority = models.IntegerField(choices=[(1, "Low"), (2, "Normal"), (3, "High")], default=2)
    closed = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    @property
    def status(self) -> str:
        return "Closed" if self.closed else "Open"


class Comment(models.Model):
    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="comments")
    text = models.TextField("comment")
    created = models.DateTimeField(auto_now_add=True)
