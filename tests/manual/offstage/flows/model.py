"""The page's model. It knows each skill by the first words of its prompt."""

import json

PLAN = {
    "all": [
        {"id": "p", "ask": "price", "with": {"product": "kettle"}},
        {"id": "t", "ask": "tell", "with": {"facts": {"$join": ["It costs ", {"$from": "p"}]}}},
    ]
}
APPROACH = {"skill": "work_out", "patterns": ["select"]}


def answer(request):
    said = "\n".join(message["content"] for message in request["messages"])
    match said.split():
        case ["Apologise", *_]:
            return "Sorry. It comes on Friday." if "no date" in said else "Sorry."
        case ["Check", *_]:
            return "OK" if "Friday" in said else "It gives no date."
        case ["Work", "out", *_] if "work_out" not in said:
            return "6 * 7 = 42" if request.get("temperature") or "42" in said else "It is 41."
        case ["Name", *_]:
            return "kettle"
        case ["Tell", _, _, *facts]:
            return " ".join(facts) + " euros."
    return json.dumps(APPROACH if "work_out" in said else PLAN)
