"""A browser's tab without the browser: it follows the page's own links, and sends its own forms."""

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

    def filled(self, label, within="", **typed):
        """The address and the fields that the first such button would send."""
        found = [button for button in self.page.select(f"{within} button") if words(button).startswith(label)]
        assert found, self.texts("button, [role=alert]")
        form = found[0].find_parent("form")
        inputs = form.select("input[name]:not([form], [type=checkbox]:not([checked]))")
        fields = {field["name"]: field.get("value", "") for field in inputs}
        ticks = self.page.select(f"input[form='{form.get('id')}'][checked]")
        fields |= {tick["name"]: tick["value"] for tick in ticks} | {one["name"]: "" for one in form.select("select")}
        fields |= {area["name"]: area.get_text().removeprefix("\n") for area in form.select("textarea[name]")}
        full_names = {name.partition(".")[0]: name for name in fields}
        typed = {full_names.get(name, name): value for name, value in typed.items()}
        if found[0].get("name"):
            fields[found[0]["name"]] = found[0]["value"]
        sent = {name: value.replace("\n", "\r\n") for name, value in (fields | typed).items() if value is not None}
        return found[0].get("formaction", form["action"]), sent

    def send(self, address, fields):
        return self.show(self.client.post(address, data=fields))

    def press(self, label, within="", **typed):
        return self.send(*self.filled(label, within, **typed))
