"""Order totals, in cents."""


def order_total(lines):
    return sum(line["cents"] * line["quantity"] for line in lines)
