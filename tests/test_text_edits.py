"""Text edits: the parser's roles, and the grammar that follows an edit."""

import json
import runpy

import pytest
from helpers import ROOT, without_spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax.errors import UserError
from advae_jax.syntax.roles import ROLES
from advae_jax.text_edits.editor import Editor, NewPhrase, Request


@pytest.fixture(scope="module")
def editor():
    return Editor()


def request(text, typed=True, **changes):
    phrases = {role: NewPhrase(changes.pop(role), typed) for role in ROLES if role in changes}
    return Request(text, phrases, **changes)


def cases(table):
    """Lines of `sentence | name=value; name=value | what is expected`."""
    for line in table.strip().splitlines():
        text, changes, expected = (part.strip() for part in line.split("|"))
        pairs = (change.split("=") for change in changes.split("; "))
        values = {name: {"True": True, "False": False}.get(value, value) for name, value in pairs}
        yield pytest.param(request(text, **values), expected, id=f"{text} {changes}")


ROLES_OF = """
Maria is reading a book in Lisbon. | Maria | is reading | a book | in Lisbon
Last year, the mayor of Malmö ordered three new buses because the old ones broke. | the mayor of Malmö | ordered | three new buses |
A man in a red shirt is sleeping. | A man in a red shirt | is sleeping | |
A lot of people don't like the plan. | A lot of people | don't like | the plan |
There is a cat on the roof. | a cat | is | | on the roof
Does she want it? | she | want | it |
"We won," the captain said. | the captain | said | |
The bridge was built by the army. | The bridge | was built | | by the army
A boy sings and dances. | A boy | sings | |
a man riding a horse on a beach . | a man | riding | a horse | on a beach
Close the door. | | Close | the door |
Good morning! | | | |
"""  # noqa: E501


@pytest.mark.parametrize("line", ROLES_OF.strip().splitlines())
def test_roles(editor, line):
    text, *phrases = (part.strip() for part in line.split("|"))
    (spans,) = editor.spans([text])
    assert [text[slice(*spans.get(role, (0, 0)))] for role in ROLES] == phrases


PHRASES = """
Maria is reading a book in Lisbon. | subj=Two NASA engineers | Two NASA engineers are reading a book in Lisbon.
Two men are holding a box. | subj=the dog | The dog is holding a box.
Two men are holding a box. | subj=Maria | Maria is holding a box.
A man is holding a box. | dobj=The dog. | A man is holding the dog.
A man walks a dog. | subj=Two men | Two men walk a dog.
Two girls carry a box. | subj=A girl | A girl carries a box.
A man is drinking tea. | dobj=French wine | A man is drinking French wine.
A man is teaching C++. | dobj=Java | A man is teaching Java.
A man is holding a box. | dobj=NASA | A man is holding NASA.
A man is holding a box. | pobj=in the U.S. | A man is holding a box in the U.S.
A man is living in the U.S. | pobj=in Peru | A man is living in Peru.
A man is holding a box in Oslo! | pobj= | A man is holding a box!
A man is holding a box in Oslo. | dobj= | A man is holding in Oslo.
A man is eating in Oslo. | dobj=a Big Mac | A man is eating a Big Mac in Oslo.
a man is holding a box | subj=The dog | the dog is holding a box
A man is holding a box. | verb=are holding | A man are holding a box.
Yesterday the committee rejected our proposal. | dobj=the budget | Yesterday the committee rejected the budget.
Yesterday, a man read a book. | subj=Two women | Yesterday, two women read a book.
Nina questions Homer. | subj=Two engineers | Two engineers question Homer.
The photo of those goats hasn't upset Ivan. | subj=The photos | The photos haven't upset Ivan.
The guest likes the soup. | subj=A lot of guests | A lot of guests like the soup.
The rivers are rising. | subj=A lot of water | A lot of water is rising.
The plant needs light. | subj=The cacti | The cacti need light.
The cow pulls a cart. | subj=The oxen | The oxen pull a cart.
The results are good. | subj=The news | The news is good.
The boys are coming. | subj=Either Ann or Bob | Either Ann or Bob is coming.
The boy hurt his knee. | subj=The boys | The boys hurt his knee.
She's folding a red scarf. | subj=The twins | The twins are folding a red scarf.
They’ve sold the house. | subj=She | She’s sold the house.
She isn't coming. | subj=I | I am not coming.
Does she want it? | subj=the twins | Do the twins want it?
There's a fly in my soup. | subj=two flies | There are two flies in my soup.
He opens the door and is greeted by a dog. | subj=We | We open the door and are greeted by a dog.
Ann, my aunt, sells hats. | subj=The twins | The twins sell hats.
The twins saw a fox. | subj=him; dobj=they | He saw them.
We taught ourselves Greek. | subj=The king | The king taught himself Greek.
a man is n't holding a box . | subj=two men | two men are n't holding a box .
he 's holding a box . | subj=two men | two men are holding a box .
A MAN IS HOLDING A BOX. | subj=TWO MEN | TWO MEN ARE HOLDING A BOX.
A man holds a box in Oslo. | pobj=in Rome | A man holds a box in Rome.
Today the dog is here. | subj=Engineers | Today engineers are here.
Robert isn't alarming Gloria. | subj=The twins | The twins aren't alarming Gloria.
Today the dog is here. | subj=Bill | Today Bill is here.
He sings, dances and plays the flute. | subj=They | They sing, dance and play the flute.
Is the cook baking a pie? | subj=the cooks | Are the cooks baking a pie?
The views expressed here are mine. | subj=This view | This view is mine.
He read "Emma." | dobj=a novel | He read a novel.
A boy sleeps. A girl reads. | pobj=on a sofa | A boy sleeps on a sofa. A girl reads.
A man walks a dog. | subj=two men; verb=is feeding; typed=False | Two men are feeding a dog.
A man walks a dog. | dobj=a old horse; typed=False | A man walks an old horse.
Does she want it? | verb=is eating; typed=False | Does she eat it?
Is the boy hiding behind the curtain? | subj=the twins | Are the twins hiding behind the curtain?
We eat rice. | dobj= | We eat.
She is a baby | subj=The twins | The twins are babies
The noise is a problem. | subj=The twins | The twins are a problem.
The boy raises his hand. | subj=The boys | The boys raise his hand.
This truck that scares every pedestrian doesn't spin around. | subj=Two vans | Two vans don't spin around.
The engineer shouts. | subj=Those guests that appreciate Beth | Those guests that appreciate Beth shout.
Prices rose, so they complained. | subj=The price | The price rose, so they complained.
She's reading a map. | verb=folds | She folds a map.
"""  # noqa: E501
GRAMMAR = """
They need to rest but keep working. | subj=She | She needs to rest but keeps working.
It is ready for shipment to France. | number=plural | They are ready for shipment to France.
It is good for you and easy to make. | number=plural | They are good for you and easy to make.
It takes the children to school to learn. | number=plural | They take the children to school to learn.
The plans are both cheap and simple. | subj=The plan | The plan is both cheap and simple.
Energy is gained in two ways: autotrophs harness light and heterotrophs acquire food. | subj=Sugars | Sugars are gained in two ways: autotrophs harness light and heterotrophs acquire food.
She found herself thinking of him. | subj=The twins | The twins found themselves thinking of him.
Corn, or maize, grown since 5000 BCE, formed their diet. | subj=Rice | Rice formed their diet.
The town also boasts old walls, a legacy of its past. | voice=passive | Old walls, a legacy of its past, are also boasted by the town.
They already have rights to take it, alter it, and release those changes. | subj=She | She already has rights to take it, alter it, and release those changes.
Such findings have led to a theory. | number=singular | Such a finding has led to a theory.
Such a storm is rare. | number=plural | Such storms are rare.
They are considered masterpieces. | number=singular | It is considered a masterpiece.
The council approved two ferries. | tense=future; negated=True | The council will not approve two ferries.
She sings and dances. | tense=past | She sang and danced.
She sings and dances. | tense=future | She will sing and dance.
She will sing and dance. | tense=present | She sings and dances.
He often walks home. | tense=future | He will often walk home.
They won't come. | tense=past | They didn't come.
I'm tired. | tense=past | I was tired.
It's raining. | tense=past | It was raining.
Is there a problem? | number=plural | Are there problems?
The man gave the girl a book. | voice=passive | The girl was given a book by the man.
She said it to herself. | voice=passive | It was said by her to herself.
We have eaten. | tense=past | We had eaten.
She can swim. | tense=past | She could swim.
You should call her. | tense=past | You should have called her.
Is he happy? | tense=future | Will he be happy?
Will she like it? | tense=past | Did she like it?
There are two dogs here. | tense=future | There will be two dogs here.
He likes tea. | negated=True | He does not like tea.
He doesn't like tea. | negated=False | He likes tea.
She is a cook. | negated=True | She is not a cook.
I can't swim. | negated=False | I can swim.
I can swim. | negated=True | I cannot swim.
He never lies. | negated=False | He lies.
We didn't buy any milk. | negated=False | We bought some milk.
Does she want it? | negated=True | Doesn't she want it?
Close the door. | negated=True | Do not close the door.
Don't close the door. | negated=False | Close the door.
a man is n't holding a box . | negated=False | a man is holding a box .
A child is playing. | number=plural | Children are playing.
Two old men are playing. | number=singular | An old man is playing.
Owls hunt at night. | number=singular | An owl hunts at night.
This woman who owns the shop sells hats. | number=plural | These women who own the shop sell hats.
He is a doctor. | number=plural | They are doctors.
We wash ourselves. | number=singular | I wash myself.
There is a mouse in the kitchen. | number=plural | There are mice in the kitchen.
The dog chased two cats. | voice=passive | Two cats were chased by the dog.
Two cats were chased by the dog. | voice=active | The dog chased two cats.
Maria is reading a book in Lisbon. | voice=passive | A book is being read by Maria in Lisbon.
I didn't see him. | voice=passive | He wasn't seen by me.
She picked it up. | voice=passive | It was picked up by her.
It was picked up by her. | voice=active | She picked it up.
Does she like them? | voice=passive | Are they liked by her?
The dog chased a cat. | dobj=two birds; voice=passive; tense=present | Two birds are chased by the dog.
A dog chases the cat. | number=plural; voice=passive; tense=future; negated=True | The cat will not be chased by dogs.
They are always so kind. | tense=future | They will always be so kind.
That's a good plan. | tense=future | That'll be a good plan.
Someone is knocking. | number=plural | Some people are knocking.
All people need sleep. | number=singular | Everyone needs sleep.
One of the boys is late. | number=plural | Some of the boys are late.
Most of them are late. | number=singular | One of them is late.
You are a doctor. | number=plural | You are doctors.
You hurt yourself. | number=plural | You hurt yourselves.
They are doctors. | number=singular | He is a doctor.
I baked the cake and went home. | voice=passive | The cake was baked by me, and I went home.
The cake was baked by me, and I went home. | voice=active | I baked the cake and went home.
The song made her famous. | voice=passive | She was made famous by the song.
We had a good time. | voice=passive | A good time was had by us.
I was amazed by the view. | voice=active | The view amazed me.
They will be satisfied by our offer. | voice=active | Our offer will satisfy them.
It was opened by Shojai in Tehran's museum. | voice=active | Shojai opened it in Tehran's museum.
It was signed by two of them. | voice=active | Two of them signed it.
A man walks a dog. | verb=feeds; tense=past | A man fed a dog.
"""  # noqa: E501
FORMS = """
The noise woke the baby. | voice=passive | The baby was woken by the noise.
She quit the job. | voice=passive | The job was quit by her.
He skis the slope. | voice=passive | The slope is skied by him.
He spells the word. | voice=passive | The word is spelled by him.
She shows the film. | voice=passive | The film is shown by her.
The engineer programs the robot. | tense=past | The engineer programmed the robot.
He overshoots the mark. | tense=past | He overshot the mark.
He routed the call. | tense=future | He will route the call.
He texts her. | tense=past | He texted her.
He lied about his age. | tense=present | He lies about his age.
A spacecraft lands. | number=plural | Spacecraft land.
The goldfish swims. | number=plural | The goldfish swim.
Leaves fall. | number=singular | A leaf falls.
SUVs block the road. | number=singular | An SUV blocks the road.
MRI scans cost a lot. | number=singular | An MRI scan costs a lot.
U.S. citizens vote. | number=singular | A U.S. citizen votes.
Honest men pay. | number=singular | An honest man pays.
11-year-old girls sing. | number=singular | An 11-year-old girl sings.
100-metre races are short. | number=singular | A 100-metre race is short.
a man holds a box | dobj=an fbi badge; typed=False | a man holds an fbi badge
A man holds a box. | dobj=an historic map; typed=False | A man holds an historic map.
She double-checks it. | subj=The twins | The twins double-check it.
He test-drives cars. | tense=past | He test-drove cars.
A well-known poet signed a hand-made book. | tense=future | A well-known poet will sign a hand-made book.
John´s dog chases cats. | tense=past | John´s dog chased cats.
The cafe\u0301 sells cakes. | negated=True | The cafe\u0301 does not sell cakes.
The ba\u200bker sold a cake. | tense=future | The ba\u200bker will sell a cake.
"""  # noqa: E501


@pytest.mark.parametrize(("asked", "expected"), [*cases(PHRASES), *cases(GRAMMAR), *cases(FORMS)])
def test_edits(editor, asked, expected):
    (outcome,) = editor.edit([asked])
    assert (outcome.text, outcome.warnings) == (expected, ())


DECLINED = """
The boys have both left. | subj=A girl | needs a plural subject
It took two days to get there. | number=plural | stands for nothing
It was difficult for the farmers to keep their land. | number=plural | stands for nothing
Stephen had answered: Stephen Dedalus. | voice=passive | in this order
Good morning! | subj=Two men | No main verb
Close the door. | tense=past | No subject
A man is sleeping. | subj= | needs its subject
A woman is talking. | subj=A man is running and | wouldn't read as meant
A man is sleeping. | voice=passive | needs a direct object
She has a car. | voice=passive | no passive
We didn't find any shells. | voice=passive | before the negation
The car was stolen. | voice=active | needs a doer
Maria is sleeping. | number=plural | no plural
You must go. | tense=future | no future
Nobody came. | negated=True | negated by “Nobody”
He hasn't come yet. | negated=False | needs the negation
The boys like each other. | subj=The boy | needs a plural subject
A man washes himself. | subj=Xiu | a he, a she or an it
He is late, isn't he? | subj=They | short question
A man holds a box. | dobj=happy; typed=False | wouldn't read as meant
A man holds a box. | verb=is dressed; typed=False | can't stand before
A man holds a box. | verb=sleeps; typed=False | can't stand before
A man wants to leave. | verb=holds; typed=False | can't stand before
A man is sleeping. | dobj=a box; typed=False | no place for a direct object
What foods do you eat in Peru? | subj=the twins | which words are the subject
It is estimated that ten people came. | number=plural | stands for nothing
The information is useful. | number=plural | no plural
The World Health Organization agrees. | number=plural | no plural
The bridge was finished by 1850. | voice=active | needs a doer
It was finished by Monday. | voice=active | needs a doer
The shop is closed by six. | voice=active | needs a doer
It had been eating grass. | voice=passive | been being
We will paint the shed and go home. | voice=passive | another verb shares
What does she like? | dobj=tea | before the verb
They re-read it. | negated=True | misleads the parser: “re-read”
They re-read it. | voice=passive | misleads the parser
She washes and re-uses bags. | tense=past | misleads the parser
She double-checks it. | tense=future | “double-checks”
She buys/sells cars. | tense=past | would split “buys/sells”
She doesn´t sing. | tense=future | misleads the parser: “doesn´t”
Theyʼve sold the house. | subj=A girl | misleads the parser
She does n\u200bot sing. | negated=False | misleads the parser
The baker deliv\u00adered a cake. | tense=future | misleads the parser
She \ufb01nds a coin. | tense=past | misleads the parser
The cook saute\u0301ed the leeks. | tense=future | isn't in the dictionary
The cook sautéed the leeks. | tense=future | isn't in the dictionary
She doesn&#39;t sing. | tense=past | misleads the parser
She cc'd me. | negated=True | isn't in the dictionary
He lies about his taxes. | tense=past | “lay” or “lied”
They lay bricks. | tense=future | one verb's present or another's past
The bases are loaded. | number=singular | no singular
Uber drivers wait. | number=singular | “a” or “an”
$8 meals are rare. | number=singular | what the number
There is a free cola with every pizza. | subj=two mints | where the subject ends
She is only trying to help. | negated=True | “Not only”
"""


@pytest.mark.parametrize(("asked", "reason"), list(cases(DECLINED)))
def test_a_declined_edit_says_why_and_changes_nothing(editor, asked, reason):
    (outcome,) = editor.edit([asked])
    assert reason in " ".join(outcome.warnings)
    assert (outcome.text, outcome.replaced, outcome.mended) == (asked.text, (), ())


def test_the_shared_cases(editor, shared):
    lines = (shared / "inputs" / "edits.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    outcomes = editor.edit([request(row["sentence"], **row["edit"]) for row in rows])
    assert [outcome.text for outcome in outcomes] == [row["right"] for row in rows]


def test_the_shared_odd_cases_are_right_or_declined(editor, shared):
    for line in (shared / "inputs" / "odd_edits.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        (outcome,) = editor.edit([request(row["sentence"], **row["edit"])])
        assert outcome.text == row["sentence" if outcome.warnings else "right"]


@pytest.mark.parametrize(
    ("role", "other"),
    [
        ("verb", "They re-read it."),
        ("verb", "She double-checks it."),
        ("verb", "Did he lie?"),
        ("subj", "It´s raining."),
        ("dobj", "We re-use bags."),
    ],
)
def test_a_phrase_that_may_have_been_misread_is_not_swapped_in(editor, role, other):
    (phrase,) = editor.taken([other], role)
    (outcome,) = editor.edit([Request("A man holds a box.", {role: phrase})])
    assert (outcome.text, len(outcome.warnings)) == ("A man holds a box.", 1)


def test_an_outcome_says_what_happened(editor):
    (outcome,) = editor.edit([request("A woman is talking on a train.", subj="Two men")])
    assert outcome.replaced == (("subj", "A woman", "Two men", (0, 7), (0, 7)),)
    assert outcome.mended == (("verb", "is", "are", (8, 11), (8, 10)),)
    requests = [
        request("He likes tea.", negated=True),
        request("He likes tea.", negated=False),
        request("He likes tea.", verb="never drinks"),
        request("He doesn't like tea.", verb="drinks"),
    ]
    assert [o.negation for o in editor.edit(requests)] == ["added", None, "added", "removed"]


@pytest.mark.parametrize(
    ("role", "text", "other", "expected"),
    [
        ("subj", "Today a man walks a dog.", "Young girls sit.", "Today young girls walk a dog."),
        ("subj", "Today we are late.", "Maria sleeps.", "Today Maria is late."),
        ("verb", "Two men walk a dog.", "She's feeding a cat.", "Two men are feeding a dog."),
        ("verb", "A man walks a dog.", "Do they like it?", "A man likes a dog."),
        ("verb", "Two men walk a dog.", "He doesn't own it.", "Two men don't own a dog."),
        ("dobj", "A man walks a dog.", "We met her.", "A man walks her."),
    ],
)
def test_swaps(editor, role, text, other, expected):
    (phrase,) = editor.taken([other], role)
    assert editor.edit([Request(text, {role: phrase})])[0].text == expected


def test_spacing_quotes_and_emoji_stay(editor):
    (outcome,) = editor.edit([request("  A  man is\t holding “a Qzx” 🙂", subj="Two girls")])
    assert outcome.text == "  Two girls are\t holding “a Qzx” 🙂"


def test_an_unchecked_draft_is_not_parsed_back(editor):
    asked = request("A woman is talking.", subj="A man is running and")
    assert not editor.edit([asked], check=False)[0].warnings


def test_a_missing_parser_is_named_with_its_command(monkeypatch):
    without_spacy(monkeypatch)
    with pytest.raises(UserError, match="install_parser"):
        Editor()


def test_the_benchmark_on_a_treebank(shared):
    script = runpy.run_path(str(ROOT / "benchmarks" / "text_edits.py"))
    golds = list(script["read"](shared / "data" / "treebanks" / "en_ewt-ud-dev.conllu"))[::10]
    results = script["measure"](golds)
    for name in ("gold subject", "subject replaced", "tense and back", "negated and back"):
        verdicts = [verdict for verdict, *_ in results[name]]
        assert verdicts.count("right") > 0.75 * len(verdicts) > 50, name


WORDS = "A man|The DOG|they|is|isn't|'s|will|not|does|holding|likes|held|by|a box|himself|there|and"
WORDS += '|in|U.S.|Mr. Ş|"|“hi”|(|)|,|.|?|…|🙂|İ|ß|e\u0301|3.5%|\t|\n|\u200b|\x00|\ud800'
TEXTS = st.text(max_size=40) | st.builds(
    str.join,
    st.sampled_from([" ", " ", "  ", ""]),
    st.lists(st.sampled_from(WORDS.split("|")), max_size=12),
)
CLAUSES = TEXTS | st.builds(
    str.format,
    st.sampled_from(["{}A man holds a box{}", "{} She's been seen by us {}", "Is {} here{}?"]),
    TEXTS,
    TEXTS,
)
REQUESTS = st.builds(
    Request,
    CLAUSES,
    st.dictionaries(
        st.sampled_from(ROLES), st.builds(NewPhrase, TEXTS, st.booleans(), st.none()), max_size=2
    ),
    st.sampled_from([None, None, "past", "present", "future"]),
    st.sampled_from([None, None, True, False]),
    st.sampled_from([None, None, "singular", "plural"]),
    st.sampled_from([None, None, "active", "passive"]),
)


@settings(max_examples=100, deadline=None)
@given(CLAUSES)
def test_a_phrase_replaced_by_itself_gives_the_input(editor, text):
    (spans,) = editor.spans([text])
    typed = {role: NewPhrase(text[slice(*spans.get(role, (0, 0)))]) for role in ROLES}
    taken = {role: editor.taken([text], role)[0] or NewPhrase("", False) for role in ROLES}
    for outcome in editor.edit([Request(text, typed), Request(text, taken)]):
        assert outcome == (text, (), (), (), None)


def rest(text, spans):
    """What lies outside the spans, spaces apart."""
    kept = (c for i, c in enumerate(text) if not any(start <= i < end for start, end in spans))
    return "".join("".join(kept).split())


@settings(max_examples=250, deadline=None)
@given(REQUESTS, st.booleans())
def test_any_edit_says_truly_what_it_changed(editor, asked, check):
    (outcome,) = editor.edit([asked], check)
    changes = outcome.replaced + outcome.mended
    for change in changes:
        assert outcome.text[slice(*change.span)] == change.new
        assert asked.text[slice(*change.old_span)] == change.old
    new, old = [change.span for change in changes], [change.old_span for change in changes]
    assert rest(outcome.text, new) == rest(asked.text, old)
