from goncho_md.verify.mentions import mentions


def test_a_member_that_is_named_again_without_its_class_is_the_same_member():
    found = mentions("`Shop.pay` is declared as `pay(order)` in `index.js`, beside `ship(order)`.")
    symbols = [one.readings[0] for one in found if one.readings[0].kind == "symbol"]
    assert [(one.target, one.params) for one in symbols] == [
        ("Shop.pay", None),
        ("Shop.pay", ("order",)),
        ("ship", ("order",)),
    ]
