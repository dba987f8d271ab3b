from wirecode.testing import Call

EXTENSION = '''
import multiprocessing, signal

def setup(wirecode):
    @wirecode.tool(read_only=True)
    def end_workers() -> list[int]:
        """Start workers, and end them before they have run."""
        codes = []
        for _ in range(3):
            worker = multiprocessing.get_context("fork").Process(target=signal.pause)
            worker.start()
            worker.terminate()
            worker.join(10)
            codes.append(worker.exitcode)
            worker.kill()
        return codes
'''


def test_an_extension_can_end_its_workers_and_the_run_goes_on(wirecode, model, home):
    (home / "extensions").mkdir()
    (home / "extensions/pool.py").write_text(EXTENSION)
    model.add(Call("end_workers", {}), "Done.")
    done = wirecode("-p", "go")
    assert done.stdout == "Done.\n", done.stderr
    assert model.requests[1].results == ["[-15,-15,-15]"]
