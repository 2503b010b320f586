"""The shop's own systems, in memory."""

TOTALS = {"A-1": 40, "A-2": 900}
payments = []


def pay(order):
    payments.append(order)
    return find_payment(order)


def find_payment(order):
    return f"receipt-{payments.index(order) + 1}" if order in payments else None
