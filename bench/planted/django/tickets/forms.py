from django import forms

from .models import Comment, Ticket


class TicketForm(forms.ModelForm):
    title = forms.CharField(min_length=5, max_length=120)

    class Meta:
        model = Ticket
        fields = ["title", "email", "priority", "description"]


class CommentForm(forms.ModelForm):
    class Meta:
        model = Comment
        fields = ["text"]
