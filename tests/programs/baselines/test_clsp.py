from manyways.signatures.baselines.clsp import LANGUAGES, Restate, SolveRestated, write_in
from support.methods import OVERFLOW, asking
from support.steps import is_from, user_of


def script(body):
    language = next(each for each in LANGUAGES if is_from(body, write_in(each)))
    if is_from(body, Restate):
        return OVERFLOW if language == "Russian" else f"Restated in {language}."
    assert f"Restated in {language}." in user_of(body)
    return {
        "German": "Antwort: 7",
        "Chinese": "答案：7",
        "French": "Réponse : 7",
        "English": "Answer: 8",
    }.get(language, "...")


def test_each_language_solves_its_own_restatement_and_they_vote(solved):
    server, decision = solved("clsp", script)
    assert (decision.cell.answer, decision.pick.way) == ("7", "restated in German")
    assert [body["temperature"] for body in asking(server, Restate)] == [1.0] * 7
    assert [body["temperature"] for body in asking(server, SolveRestated)] == [0.2] * 6
    assert decision.responses.cells["restated in Russian"].status == "failed"
    assert (len(decision.responses.cells), decision.responses.usage.calls) == (7, 12)
