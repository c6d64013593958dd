"""The page of `explore` in a real browser, and the notebook in a real kernel."""

import http.client
import json
import re
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from helpers import DEFAULT_RUN, FREE_RUN, free_port, start, without_spacy
from playwright.sync_api import expect

import advae_jax
from advae_jax import UserError
from advae_jax.editing.checks import why_unreadable
from advae_jax.editing.page.actions import Actions
from advae_jax.editing.page.server import listen, page_server
from advae_jax.editing.results import Edits

A, B = "Maria is holding a box.", "Two girls are sitting on the beach."
LONG = f"The man is holding a box{' near the house behind the garden' * 8}."
LAPTOP, PHONE = {"width": 1366, "height": 650}, {"width": 390, "height": 700}

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def address():
    """The real command, started behind a proxy that is dead."""
    port, dead = free_port(), f"http://127.0.0.1:{free_port()}"
    env = dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"), dead)
    env |= {"no_proxy": "", "NO_PROXY": ""}
    server = start("explore", f"--workdir={DEFAULT_RUN}", f"--port={port}", env=env)
    try:
        lines = (line for line in server.stdout if not line.startswith("Warning"))
        assert f"http://127.0.0.1:{port}" in next(lines)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        output = server.communicate()[0]
    assert "Traceback" not in output, output


@contextmanager
def served(run):
    server = page_server(run)
    with listen(free_port()) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(viewport=LAPTOP, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(context, address):
    page, requests, errors = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    page.get_by_label("Sentence A").fill(A)
    page.get_by_label("Sentence B").fill(B)
    settle(page)
    yield page
    page.close()
    assert [url for url in requests if not url.startswith((address, "data:"))] == []
    assert errors == []


def settle(page):
    expect(page.locator(".busy")).to_have_count(0)


def box(page, role):
    return page.locator(f"[data-role={role}]")


def click(page, name):
    page.get_by_role("button", name=name).click()


def texts(page):
    """The results, once they have come."""
    settle(page)
    return page.locator("#result .text").all_inner_texts()


@contextmanager
def opened(context, run):
    """The page of a run in this process. It asks for no attention, which spares compiling it."""
    with served(run) as address, context.new_page() as page:
        page.route("**/attention", lambda route: route.fulfill(json={"html": ""}))
        page.goto(address)
        settle(page)
        yield page


def hold_replies(page, action):
    """Keeps that action's replies from the page, even of requests that it has called off. The
    function returned hands them over, newest first, and waits until the page has had them.
    """
    page.evaluate(
        """action => {
          const real = fetch;
          window.held = [];
          window.fetch = (url, options) => {
            if (!url.endsWith(action)) return real(url, options);
            const body = real(url, { ...options, signal: null }).then((reply) => reply.json());
            return new Promise((resolve) => held.push(async () => {
              const reply = await body;
              resolve({ json: () => reply });
              await new Promise(requestAnimationFrame);
            }));
          };
        }""",
        action,
    )
    return lambda: page.evaluate("async () => { while (held.length) await held.pop()(); }")


def test_a_late_reply_never_overwrites_typing(page):
    release = hold_replies(page, "roles")
    page.get_by_label("Sentence A").fill("Paula sings a song.")
    page.get_by_label("Sentence A").fill("Omar is climbing a ladder.")
    page.keyboard.press("Tab")
    page.keyboard.type("T")
    release()
    page.keyboard.type("wo boys")
    expect(page.locator("#result .text")).to_have_text("Two boys are climbing a ladder.")
    assert box(page, "subj").input_value() == "Two boys"
    assert box(page, "dobj").input_value() == "a ladder"

    page.get_by_label("Sentence A").fill(A)
    page.keyboard.press("Tab")
    release()  # this time, just before the first key
    page.keyboard.type("We")
    assert box(page, "subj").input_value() == "We"


def test_a_slow_resample_shows_a_busy_sign_and_never_replaces_what_is_newer(page):
    result, release = page.locator("#result"), hold_replies(page, "resample")
    click(page, "Resample A")
    expect(result.get_by_role("status")).to_have_text("Working…")
    expect(result.locator(".busy")).to_have_css("opacity", "1")
    click(page, "Swap")
    expect(result).to_contain_text("swapped")
    release()
    assert "Two girls are holding a box." in result.inner_text()

    click(page, "Resample A")
    page.get_by_label("Sentence A").fill("A man is eating.")
    release()
    expect(result).to_be_empty()


def test_a_text_edit_is_the_parsers_and_copies_clean(page):
    result = page.locator("#result")
    page.get_by_label("Sentence A").fill("Now, Maria was holding a box.")
    expect(page.locator("#roles-A")).to_have_text("Now, Maria was holding a box.")
    expect(page.locator("#roles-A span")).to_have_text(["Maria", "was holding", "a box"])
    page.get_by_label("Also show").check()
    box(page, "subj").fill("the teachers")
    box(page, "dobj").fill("")
    expect(result.locator(".changes del")).to_have_text("a box")
    expect(result.locator(".changes ins")).to_have_text("were")
    expect(result).to_contain_text("the parser and rules of grammar made it, not the model")
    expect(result).to_contain_text("The decoder's own version: ")
    clean = "Now, the teachers were holding."
    assert result.locator(".text").inner_text() == clean
    click(page, "Copy")
    expect(result.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == clean


def test_the_menus_combine_and_a_result_says_what_happened(page):
    result, text = page.locator("#result"), page.locator("#result .text")
    page.get_by_label("Sentence A").fill("The boy opens the door.")
    page.get_by_label("Tense").select_option("present")
    expect(result).to_contain_text("Nothing changed.")
    page.get_by_label("Subject's number").select_option("plural")
    expect(text).to_have_text("The boys open the door.")
    page.get_by_label("Tense").select_option("past")
    page.get_by_label("Voice").select_option("passive")
    box(page, "dobj").fill("the window")
    expect(text).to_have_text("The window was opened by the boys.")
    page.get_by_label("Negated").select_option("yes")
    expect(text).to_have_text(re.compile("The window was( not|n't) opened by the boys."))
    expect(result).to_contain_text("A negation was added.")

    page.get_by_label("Sentence A").fill("A red tractor.")
    expect(page.get_by_label("Tense")).to_have_value("")
    page.get_by_label("Tense").select_option("past")
    expect(result.get_by_role("alert")).to_contain_text("Left as it was. No main verb")
    expect(text).to_have_text("A red tractor.")


def test_a_place_without_its_preposition_says_to_add_one(page):
    for place in ("Porto", "New York"):
        box(page, "pobj").fill(place)
        expect(page.locator("#result").get_by_role("alert")).to_have_text(
            f"Left as it was. Add the preposition to “{place}”, as in “in {place}”."
        )
    box(page, "pobj").fill("in Porto")
    assert texts(page) == ["Maria is holding a box in Porto."]


def test_resampling_says_who_made_what(page):
    result = page.locator("#result")
    click(page, "Resample A")
    expect(result).to_contain_text("The model drew the phrase; the parser")
    expect(result.locator("h2")).to_have_text("A, with a new subject (seed 0)")
    expect(result.locator(".text").first).to_contain_text("holding a box.")
    expect(page.get_by_label("Next seed")).to_have_value("1")
    page.get_by_label("a latent edit").check()
    click(page, "Swap")
    expect(result).to_contain_text("the model's decoder wrote the whole sentence")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_slider_and_its_result_are_in_view_together(page, size):
    result, slider = page.locator("#result"), page.get_by_role("slider")
    page.set_viewport_size(size)
    slider.click()
    expect(result).to_contain_text("50% of the way from A to B, in the subject")
    expect(slider).to_be_in_viewport(ratio=0.9)
    expect(result.locator(".text")).to_be_in_viewport(ratio=1)
    assert page.locator("form").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_no_result_outlives_its_inputs(page):
    result, slider = page.locator("#result"), page.get_by_role("slider")
    slider.fill("5")
    page.get_by_role("checkbox", name="verb").check()
    expect(result.locator("h2")).to_have_text("50% of the way from A to B, in the subject and verb")
    slider.press("Home")
    expect(result.locator("h2")).to_have_text(re.compile("^0% of the way"))
    slider.fill("5")
    box(page, "dobj").fill("a cup")
    expect(result.locator(".text")).to_have_text("Maria is holding a cup.")
    expect(slider).to_have_value("0")
    box(page, "dobj").fill("a box")
    expect(result).to_be_empty()
    click(page, "Swap")
    expect(result.locator("h2")).to_have_text("Swapping the subject and verb changes only B")
    page.get_by_role("checkbox", name="verb").uncheck()
    assert texts(page) == ["Two girls are holding a box.", "Maria is sitting on the beach."]
    page.get_by_label("Sentence B").fill("Omar sings.")
    assert texts(page) == ["Omar is holding a box.", "Maria sings."]


def test_correcting_a_keeps_the_users_edit(page):
    a = page.get_by_label("Sentence A")
    box(page, "subj").fill("The engineers")
    box(page, "dobj").fill("a cup")
    box(page, "dobj").fill("a box")  # as it was, so it follows A again
    page.get_by_label("Tense").select_option("past")
    a.press("End")
    a.press("Space")
    assert [text.strip() for text in texts(page)] == ["The engineers were holding a box."]
    a.fill("Maria is holding a red box.")
    assert texts(page) == ["The engineers were holding a red box."]
    assert [box(page, role).input_value() for role in ("subj", "dobj")] == [
        "The engineers",
        "a red box",
    ]
    assert page.get_by_label("Tense").input_value() == "past"
    expect(page.locator(".changed")).to_have_count(2)

    click(page, "Undo my edit")
    assert texts(page) == []
    assert box(page, "subj").input_value() == "Maria"
    assert page.get_by_label("Tense").input_value() == ""
    expect(page.get_by_role("button", name="Undo my edit")).to_be_disabled()


def test_swap_resample_and_slide_start_from_the_users_edit(page):
    result, edited = page.locator("#result"), "Maria was holding a cup."
    box(page, "dobj").fill("a cup")
    page.get_by_label("Tense").select_option("past")
    click(page, "Swap")
    assert texts(page) == ["Two girls were holding a cup.", "Maria is sitting on the beach."]
    click(page, "Resample A")
    assert {text.split(" holding ")[1] for text in texts(page)} == {"a cup."}
    page.get_by_role("slider").fill("1")
    (slid,) = texts(page)
    assert f"This starts from your text edit of A: {edited}" in result.inner_text()
    page.get_by_label("Sentence A").fill(A.replace("box", "cup").replace(" is ", " was "))
    click(page, "Undo my edit")
    assert texts(page) == [slid]

    box(page, "subj").fill("")
    click(page, "Swap")
    expect(result).to_contain_text("can't be made, so change it or undo it. A sentence needs its")


def test_ticking_a_box_keeps_the_result(page):
    result = page.locator("#result")
    box(page, "dobj").fill("a cup")
    page.get_by_role("checkbox", name="verb").check()
    assert texts(page) == ["Maria is holding a cup."]
    page.get_by_role("checkbox", name="verb").uncheck()
    for button in ("Swap", "Resample A", "Resample A"):
        click(page, button)
        before = texts(page), result.locator("h2").inner_text()
        page.get_by_label("Also show").check()
        assert (texts(page), result.locator("h2").inner_text()) == before
        assert result.get_by_text("The decoder's own version").count() == len(before[0]) > 1
        page.get_by_label("Also show").uncheck()


def test_a_swap_credits_no_sentence_with_a_part_that_it_lacks(page):
    result = page.locator("#result")
    page.get_by_label("Sentence A").fill("The door was opened.")
    page.get_by_label("Sentence B").fill("Omar is eating a sandwich.")
    page.get_by_role("checkbox", name="direct object").check()
    page.get_by_role("checkbox", name="subject").uncheck()
    click(page, "Swap")
    assert texts(page) == ["The door was opened.", "Omar is eating."]
    assert result.locator("h2").inner_text() == "Swapping the direct object changes only B"
    assert "The parser finds no direct object in A." in result.inner_text()
    page.get_by_label("Sentence A").fill("Maria is reading.")
    assert texts(page) == ["Maria is reading a sandwich.", "Omar is eating."]
    assert result.locator("h2").inner_text() == "Swapping the direct object changes A and B"
    assert result.locator(".name").all_inner_texts() == ["A", "B"]


def test_no_candidate_comes_twice_until_a_seed_is_typed(page):
    clicks = []
    for _ in range(5):
        click(page, "Resample A")
        clicks.append(texts(page))
    assert len({text for shown in clicks for text in shown}) == 15
    page.get_by_label("Next seed").fill("0")
    click(page, "Resample A")
    assert texts(page) == clicks[0]


def test_candidates_differ_in_more_than_an_apostrophe_and_may_run_out(context, monkeypatch):
    run = advae_jax.load(DEFAULT_RUN)
    subjects = ["Omar's son", "Omar’s son", "The boy", "The Boy", "Paula", "The cook"]

    def draw(a, *_, count, **options):
        return run.edit(a, subj=subjects[:count])

    monkeypatch.setattr(run, "resample", draw)
    with opened(context, run) as page:
        for expected in (["Omar's son", "The boy", "Paula"], ["The cook"], []):
            click(page, "Resample A")
            assert [text.split(" is ")[0] for text in texts(page)] == expected
        expect(page.locator("#result")).to_contain_text("You have seen all that this seed drew")


@pytest.mark.parametrize("failure", ["no connection", "server error"])
def test_what_got_no_answer_comes_back(page, failure):
    def fail(route):
        return route.abort() if failure == "no connection" else route.fulfill(status=500)

    for button, subject in (("Swap", "Paula"), ("Try again", "Omar")):
        page.route("**/roles", fail, times=1)
        page.get_by_label("Sentence A").fill(f"{subject} sings a song.")
        expect(page.locator("#roles-A")).to_contain_text("No answer came")
        click(page, button)
        expect(page.locator("#roles-A span")).to_have_text([subject, "sings", "a song"])
        assert box(page, "subj").input_value() == subject


def test_a_note_stands_by_its_edit_and_a_shared_one_once(context, monkeypatch):
    run = advae_jax.load(DEFAULT_RUN)
    real, notes = run.swap, [("Of both.",), ("Of both.", "Of <i>B</i>.")]

    def swap(*arguments, **options):
        edits = zip(real(*arguments, **options), notes, strict=True)
        return Edits(replace(edit, notes=own) for edit, own in edits)

    monkeypatch.setattr(run, "swap", swap)
    with opened(context, run) as page:
        click(page, "Swap")
        expect(page.locator("#result .note")).to_have_text(["Of <i>B</i>.", "Of both."])
        expect(page.locator("#result .edit").last).to_contain_text("Of <i>B</i>.")


def test_the_priors_are_the_models_and_its_default_is_chosen(context, default_run, guided):
    free = advae_jax.load(FREE_RUN)
    for run, first in ((free, "random noise"), (default_run, "learned"), (guided, "downloads T5")):
        with opened(context, run) as page:
            offered = page.locator("[name=prior]").evaluate_all("all => all.map(e => e.value)")
            assert offered == list(run.priors)
            assert page.get_by_role("radio", name=first).is_checked()
            assert page.locator("#dial").count() == (run is guided)


def test_the_dial_moves_a_resample_from_near_to_far(context, guided, infiller):
    def moved():
        settle(page)
        found = re.findall(r"moved by (\d\.\d\d)", page.locator("#result").inner_text())
        assert len(found) == 3
        return sum(map(float, found)) / 3

    with opened(context, guided) as page:
        page.get_by_label("Sentence A").fill("The doctor prescribed antibiotics for the infection.")
        page.get_by_label("Aim at a distance").check()
        click(page, "Resample A")
        near = moved()
        page.get_by_label("From a near synonym").fill("0.8")
        expect(page.locator("#dial output")).to_have_text("0.80")
        assert moved() > near + 0.2
        page.get_by_label("random noise").check()
        expect(page.get_by_label("From a near synonym")).to_be_disabled()


def test_the_page_waits_for_t5_and_credits_it(context, monkeypatch):
    """A stand-in for T5 is slow, then offline, then finds nothing, and then proposes."""
    run, go_on, asked = advae_jax.load(DEFAULT_RUN), threading.Event(), []

    def draw(a, *_, prior, fill, **options):
        asked.append((prior, fill))
        go_on.wait(120)
        if len(asked) == 1:
            raise UserError("Can't download T5. Connect to the internet.")
        if len(asked) == 2:
            return [replace(run.edit(a, tense="present"), warnings=("Nothing fits.",))]
        return run.edit(a, subj=["Paula", "Omar", "The cook"])

    monkeypatch.setattr(run, "resample", draw)
    with opened(context, run) as page:
        result = page.locator("#result")
        page.get_by_label("T5 proposes the phrase").check()
        click(page, "Resample A")
        expect(result.locator(".busy")).to_contain_text("Its first use downloads it")
        expect(result.locator(".busy")).to_be_in_viewport(ratio=1)
        go_on.set()
        expect(result).to_have_text("Can't download T5. Connect to the internet.")
        click(page, "Resample A")
        expect(result.locator("h2")).to_have_text("No new subject for A (seed 1)")
        expect(result.get_by_role("alert")).to_have_text("Left as it was. Nothing fits.")
        click(page, "Resample A")
        expect(result).to_contain_text("T5 proposed the phrase; the parser")
        assert "The model drew" not in result.inner_text()
    assert asked == [("context", True)] * 3


def test_only_a_swap_that_was_asked_for_and_made_says_swapped(page):
    result = page.locator("#result")
    page.get_by_label("Sentence A").press("Enter")
    assert result.inner_html() == ""
    page.get_by_label("Sentence B").fill("Maria is eating a sandwich.")
    click(page, "Swap")
    expect(result).to_contain_text("changes neither sentence")
    assert "swapped" not in result.inner_text()


def test_messages_speak_of_the_page(page):
    alert = page.locator("#result").get_by_role("alert")
    for seed in ("", "-1", "1.5"):
        page.get_by_label("Next seed").fill(seed)
        click(page, "Resample A")
        expect(alert).to_have_text("Type a seed: a whole number from 0 to 4,294,967,295.")
    page.get_by_role("checkbox", name="subject").uncheck()
    click(page, "Swap")
    expect(alert).to_contain_text("Tick at least one part")
    page.get_by_label("Sentence B").fill("")
    click(page, "Swap")
    for place in (alert, page.locator("#roles-B"), page.locator("#attention-B")):
        expect(place).to_have_text("Sentence B is empty. Type a sentence into its box.")


def test_a_long_sentence_fails_only_where_the_model_must_read_it(page, default_run):
    result, network = page.locator("#result"), default_run.network
    why = why_unreadable(network.sentences([LONG])[0], network)
    page.get_by_label("Sentence A").fill(LONG)
    expect(page.locator("#attention-A")).to_have_text(
        f"Sentence A {why} Text edits of it still work."
    )
    expect(page.locator("#attention-B table")).to_contain_text("girls")
    page.get_by_label("Also show").check()
    page.get_by_label("Tense").select_option("past")
    expect(result.locator(".text")).to_have_text(LONG.replace(" is ", " was "))
    expect(result).to_contain_text("The decoder has no version, since the result has ")
    click(page, "Undo my edit")
    page.get_by_role("slider").fill("5")
    expect(result).to_contain_text(f"Sentence A {why} Text edits of it still work.")


def test_text_stays_text(page):
    result, markup = page.locator("#result"), "<i>" + "w" * 200 + "</i>"
    page.set_viewport_size(PHONE)
    page.get_by_label("Sentence A").fill(f"Maria is holding a box. {markup}")
    page.get_by_label("Tense").select_option("past")
    expect(result.locator(".text")).to_contain_text(markup)
    expect(page.locator("#roles-A")).to_contain_text(markup)
    assert page.locator("i").count() == 0
    assert result.evaluate("e => e.scrollWidth <= e.clientWidth")


def test_without_the_parser_latent_edits_still_work(context, monkeypatch):
    without_spacy(monkeypatch)
    with served(advae_jax.load(DEFAULT_RUN)) as address, context.new_page() as page:
        page.goto(address)
        expect(page.get_by_role("alert")).to_contain_text("python -m advae_jax.install_parser")
        assert page.locator("#edit").count() == 0
        click(page, "Swap")
        expect(page.locator("#result")).to_contain_text("A latent edit")


def test_english_swaps_its_frame_and_writes_as_people_do(context):
    with served(advae_jax.pretrained("english")) as address, context.new_page() as page:
        page.goto(address)
        page.get_by_label("Sentence B").fill("In Tromsø, two girls are singing!")
        page.get_by_label("subject", exact=True).uncheck()
        page.get_by_label("frame (all other words)").check()
        page.get_by_label("a latent edit, by the model").check()
        click(page, "Swap")
        expect(page.locator("#result .text")).to_have_text(
            ["In Tromsø, a woman is reading a book in the park!", "Two girls are singing."]
        )
        expect(page.locator("#attention-B")).to_contain_text("z4 (frame)")


def test_a_model_without_phrases_has_text_edits_too(context):
    with served(advae_jax.load(FREE_RUN)) as address, context.new_page() as page:
        page.route("**/attention", lambda route: route.abort())  # spares compiling it
        page.goto(address)
        box(page, "subj").fill("Two men")
        expect(page.locator("#result .text")).to_have_text(
            "Two men are reading a book in the park."
        )
        expect(page.locator("#attention-A")).to_contain_text("No answer came")


def test_the_frame_is_a_part_by_its_name(snli):
    assert [*Actions(snli).choices][4:] == ["frame"]


def test_only_the_page_itself_gets_answers(address):
    def status(method, path, body=None, **headers):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
        with connection.getresponse() as response:
            assert response.getheader("Access-Control-Allow-Origin") is None
            return response.status

    form = json.dumps({"a": A})
    assert status("POST", "/do/roles", form) == 200
    assert status("POST", "/do/roles", form, Host="elsewhere.invalid") == 400
    assert status("POST", "/do/roles", form, **{"Content-Type": "text/plain"}) == 415
    assert status("OPTIONS", "/do/roles", Origin="http://elsewhere.invalid") == 405
    assert status("POST", "/do/__init__", form) == 404
    assert status("POST", "/do/slide", '{"step": 99}') == 400
    assert status("GET", "/static/../server.py") == 404


def test_a_taken_port_is_a_one_line_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="--port"):
        listen(taken.getsockname()[1])
