"""A program works in the child of a fork, and frees what it holds when it is closed or dropped."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.adder import right, total_in, write_adder

pytestmark = pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs fork and /proc")

PRELUDE = """
import json, multiprocessing, os, sys, threading, warnings
import dspy, manyways

warnings.filterwarnings("ignore", ".*use of fork")
url = sys.argv[1]

def held():
    return threading.active_count(), len(os.listdir("/proc/self/fd"))

def ask(number):
    try:
        return program(f"What is {number} plus 1?").answer
    except manyways.CapReached:
        return None

def in_forks(numbers):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map_async(ask, numbers, 1).get(60)
"""
OWN_LM = 'dspy.LM("openai/scripted", api_base=url, api_key="key", model_type="chat")'


def run(server, script):
    """Run a script in a process of its own, where nothing else opens or forks, and return what it prints."""
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script, server.url], capture_output=True, text=True, timeout=150
    )
    assert (done.returncode, done.stderr.count("Traceback"), "Unclosed" in done.stderr) == (0, 0, False), (
        done.stderr
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize("model", ["None", OWN_LM], ids=["alias", "dspy.LM"])
def test_a_program_that_has_answered_answers_in_forks_and_after_them(served, model):
    def script(body):
        if "code" in str(body):
            return f"```python\nprint({total_in(body)})\n```"
        return "I add them up. " * 30 + f"\n{right(body)}"

    server = served(script)
    write_adder(ways=[{}, {"instruction": "Write code.", "language": "python"}])

    answers = run(
        server,
        f"""
program = manyways.load("adder.json", model={model})
print(json.dumps([ask(0), *in_forks(range(1, 9)), ask(9), *map(ask, range(10))]))
""",
    )

    assert answers == [str(number + 1) for number in range(10)] * 2
    assert len(server.requests) == 20


def test_a_fork_that_exits_leaves_its_parent_working(served):
    server = served(right)
    write_adder()

    answers = run(
        server,
        """
program = manyways.load("adder.json")
first = ask(0)
if not os.fork():
    import signal
    signal.alarm(60)
    sys.exit(int(ask(1)))
print(json.dumps([first, os.waitstatus_to_exitcode(os.wait()[1]), ask(2), ask(1)]))
""",
    )

    assert (answers, len(server.requests)) == (["1", 2, "3", "2"], 3)


def test_forks_share_a_programs_cap(served):
    server = served(right)
    write_adder()

    answers = run(
        server,
        """
program = manyways.load("adder.json", max_calls=5)
print(json.dumps([ask(0), *in_forks(range(1, 12)), ask(12)]))
""",
    )

    assert sum(answer is not None for answer in answers) == len(server.requests) == 5


def test_what_is_dropped_or_closed_holds_no_thread_and_no_descriptor(served):
    server = served(right)
    write_adder()

    counts = run(
        server,
        f"""
import gc, itertools
questions, kept = (f"What is {{n}} plus 1?" for n in itertools.count()), []
lm = {OWN_LM}

def dropped():
    manyways.load("adder.json")(next(questions))

def on_an_lm():
    manyways.load("adder.json", model=lm)(next(questions))

def closed():
    kept.append(manyways.load("adder.json"))
    kept[-1](next(questions))
    kept[-1].close()

def in_a_block():
    with manyways.load("adder.json") as program:
        kept.append(program)
        program(next(questions))

def settled():
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(5)
    return held()

gc.disable()  # a loop must not have to wait for a collection
dropped(), on_an_lm()
counts = {{"before": settled()}}
for use in (closed, in_a_block, dropped, on_an_lm):
    for _ in range(20):
        use()
    counts[use.__name__] = held() if use in (closed, in_a_block) else settled()
try:
    kept[0]("What is 5 plus 5?")
except manyways.ManywaysError as error:
    print(json.dumps([counts, str(error)]))
""",
    )

    held, refusal = counts
    assert held == dict.fromkeys(held, held["before"])
    assert "closed" in refusal


def test_a_saved_module_that_is_loaded_again_and_again_holds_no_more(served):
    server = served(lambda body: f"<answer>{total_in(body)}</answer>" if "<" in str(body) else right(body))

    first, last = run(
        server,
        """
class Adder(dspy.Module):
    def __init__(self):
        self.first = dspy.Predict("question -> answer")
        self.second = dspy.Predict("question -> answer")

    def forward(self, question):
        self.first(question=question)
        return self.second(question=question)

rows = [dspy.Example(question=f"What is {n} plus 1?", answer=str(n + 1)) for n in range(12)]
optimizer = manyways.Optimizer(method="cot", model="mock", track=False, progress=False)
optimizer.compile(Adder(), trainset=[row.with_inputs("question") for row in rows]).save("module.json")
counts = []
for number in range(100, 106):
    module = Adder()
    module.load("module.json")
    module(question=f"What is {number} plus 1?")
    counts.append(held())
print(json.dumps([counts[1], counts[-1]]))
""",
    )

    assert last[0] == first[0]
    assert last[1] <= first[1]


def test_a_process_forks_while_another_of_its_threads_is_answering(served):
    server = served(right)
    write_adder()

    answers = run(
        server,
        """
import faulthandler
faulthandler.dump_traceback_later(100, exit=True)
program = manyways.load("adder.json")
ask(0)
done, answers = threading.Event(), set()

def keep_asking():
    while not done.is_set():
        answers.add(ask(0))

asking = threading.Thread(target=keep_asking)
asking.start()
for _ in range(60):
    if not os.fork():
        os._exit(0)
    os.wait()
done.set()
asking.join()
print(json.dumps(list(answers)))
""",
    )

    assert answers == ["1"]
