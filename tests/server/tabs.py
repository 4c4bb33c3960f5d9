"""A browser's tab without the browser: it follows the page's own links, and sends its own forms."""

from urllib.parse import urlencode

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient


def words(element):
    return " ".join(element.get_text().split())


class Tab:
    def __init__(self, app):
        self.client = TestClient(app, "http://127.0.0.1", headers={"Accept": "text/html"})
        self.client.get("/sign-in?token=token", follow_redirects=False)

    def go(self, address):
        return self.show(self.client.get(address))

    def show(self, answer):
        assert answer.headers["content-type"].startswith("text/html"), answer.text
        self.status = answer.status_code
        self.url = answer.url
        self.page = BeautifulSoup(answer.text, "html.parser")
        return self

    def texts(self, selector):
        return [words(element) for element in self.page.select(selector)]

    @property
    def notice(self):
        return "".join(self.texts("[role=status] p, [role=alert]"))

    def area(self, selector):
        return self.page.select_one(selector).get_text().removeprefix("\n")

    def follow(self, label):
        return self.go(next(link["href"] for link in self.page.select("a") if words(link).startswith(label)))

    def form_of(self, control):
        return self.page.find(id=control["form"]) if control.get("form") else control.find_parent("form")

    def type(self, selector, text):
        field = self.page.select_one(selector)
        field["value"] = field.string = text
        return self

    def filled(self, label, within="", **typed):
        """The address and the fields that the first such button would send, with `typed` in its part of the page."""
        found = [button for button in self.page.select(f"{within} button") if words(button).startswith(label)]
        assert found, self.texts("button, [role=alert]")
        button, sent = found[0], []
        form, part = self.form_of(button), button.find_parent("form")
        for field in self.page.select("input[name], textarea[name], select[name], button[name]"):
            if self.form_of(field) is not form or (field.name == "button" and field is not button):
                continue
            value = field.get_text().removeprefix("\n") if field.name == "textarea" else field.get("value", "")
            value = None if field.get("type") == "checkbox" and not field.has_attr("checked") else value
            if field.find_parent("form") is part:
                value = typed.pop(field["name"].partition(".")[0], value)
            sent.append((field["name"], value))
        assert not typed, f"There is no field for {typed}"
        sent = [(name, value.replace("\n", "\r\n")) for name, value in sent if value is not None]
        return button.get("formaction", form["action"]), sent if form.get("id") == "page" else dict(sent)

    def send(self, address, fields):
        return self.show(self.post(address, fields))

    def post(self, address, fields, **options):
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.client.post(address, content=urlencode(fields), headers=kind, **options)

    def press(self, label, within="", **typed):
        return self.send(*self.filled(label, within, **typed))
