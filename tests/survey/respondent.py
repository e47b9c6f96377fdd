"""A simulated respondent, who knows only what the pages show."""

import random
import re


def hidden(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page))


def filled(page, chance):
    """A valid answer to a page, at random, except that `<b>B</b>` always wins."""
    sent, radios = hidden(page), {}
    for name, value in re.findall(r'type="(?:radio|checkbox)" name="(\w+)" value="(\d+)"', page):
        radios.setdefault(name, []).append(value)
    sent |= {name: chance.choice(values) for name, values in radios.items()}
    if "worst" in radios:
        sent["best"], sent["worst"] = chance.sample(radios["worst"], 2)
    if winner := re.search(
        r'name="a" value="(\d+)"><b>(?:(?!</label>).)*&lt;b&gt;B', page, re.DOTALL
    ):
        sent["a"] = winner[1]
    lists = re.findall(r'<select name="(\w+)"', page)
    sent |= zip(lists, chance.sample(range(len(lists)), len(lists)), strict=True)
    if '<input type="text"' in page or "<textarea" in page:
        sent["a"] = str(chance.randint(18, 70))
    return sent


def begin(client, link="/"):
    return "/" + client.post(link, data=hidden(client.get(link).text)).location


def respond(client, seed, link="/", **fixed):
    """Answer to the end, and return the last response. `fixed` has some questions' own answers."""
    chance, address = random.Random(seed), begin(client, link)
    while "page" in hidden((response := client.get(address)).text):
        sent = filled(response.text, chance)
        name = sent["page"].partition("/")[0]
        assert (
            client.post(
                address, data=sent | ({"a": fixed[name]} if name in fixed else {})
            ).status_code
            == 303
        )
    return response
