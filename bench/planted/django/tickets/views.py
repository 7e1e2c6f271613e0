from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from .forms import CommentForm, TicketForm
from .models import Comment, Ticket

ORDERS = {"newest": "-created", "priority": "-priority", "title": "title"}


def index(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    status = request.GET.get("status", "")
    sort = request.GET.get("sort", "")
    tickets = Ticket.objects.order_by(ORDERS.get(sort, "-created"), "pk")
    if query:
        tickets = tickets.filter(title__icontains=query)
    if status in ("open", "closed"):
        tickets = tickets.filter(closed=status == "closed")
    return render(request, "index.html", {"tickets": tickets, "query": query, "status": status, "sort": sort})


def new(request: HttpRequest) -> HttpResponse:
    form = TicketForm(request.POST or None)
    if form.is_valid():
        ticket = form.save()
        messages.success(request, "Ticket created.")
        return redirect("detail", ticket.pk)
    return render(request, "new.html", {"form": form})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    ticket = get_object_or_404(Ticket, pk=pk)
    form = CommentForm(request.POST or None)
    if form.is_valid():
        comment = form.save(commit=False)
        comment.ticket = ticket
        comment.save()
        messages.success(request, "Comment added.")
        return redirect("detail", pk)
    return render(request, "detail.html", {"ticket": ticket, "form": form})


@require_POST
def toggle(request: HttpRequest, pk: int) -> HttpResponse:
    ticket = get_object_or_404(Ticket, pk=pk)
    ticket.closed = not ticket.closed
    ticket.save(update_fields=["closed"])
    return redirect("detail", pk)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    ticket = get_object_or_404(Ticket, pk=pk)
    if request.method == "POST":
        ticket.delete()
        messages.success(request, "Ticket deleted.")
        return redirect("index")
    return render(request, "delete.html", {"ticket": ticket})


def stats(request: HttpRequest) -> HttpResponse:
    total = Ticket.objects.count()
    closed = Ticket.objects.filter(closed=True).count()
    numbers = {
        "Tickets": total,
        "Open": total - closed,
        "Closed": closed,
        "Resolved": f"{closed / max(total, 1):.0%}",
        "Comments per ticket": f"{Comment.objects.count() / max(total, 1):.1f}",
    }
    return render(request, "stats.html", {"numbers": numbers})
