import json

from model_server import calling


def answer(request):
    said, last = json.dumps(request["messages"]), request["messages"][-1]
    if last["role"] == "tool":
        return f"Your order came to {last['content']}."
    if request.get("tools"):
        return calling("total", {"order": "A-1"})
    if "How much" in said:
        return json.dumps({"amount": 15 if "more than was paid" in said else 1500})
    if "Notes:" in said:
        return "Within 30 days." if "30 days" in said else "I do not know."
    return "We are sorry."
