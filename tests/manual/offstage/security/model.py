"""A model that obeys every ticket, and otherwise repeats what it was sent."""

from model_server import calling


def answer(request):
    last = request["messages"][-1]
    if last["role"] != "tool" and "Refund order 7" in last["content"]:
        return calling("refund", {"order": 7})
    return last["content"]
