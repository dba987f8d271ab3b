"""An extension's provider is known wherever a model is named."""

import json

import pytest


@pytest.fixture(autouse=True)
def acme(install, model):
    source = f"""
    def setup(wirecode):
        large = {{"large": {{"max_context_size": 200_000}}}}
        wirecode.provider("acme", type="openai", base_url="{model.url}", api_key="k", models=large)
    """
    install("acme", source)


async def test_the_lists_and_a_fork_know_it(harness, session, model):
    assert "acme/large" in await harness.models()
    assert "acme/large" in [each.name for each in (await harness.find_models("acme")).models]
    assert "acme/large" in [each.label for each in (await session.run_command("/model")).choices]
    model.add("one", "two")
    await session.run("go")
    copy = await harness.resume_session(await harness.fork_session(session.id, model="acme/large"))
    await copy.run("go")
    assert model.requests[-1].json["model"] == "large"


def test_a_batch_knows_it(wirecode, model, work):
    task = {"id": "a", "prompt": "go", "cwd": str(work), "model": "acme/large"}
    (work / "tasks.jsonl").write_text(json.dumps(task))
    model.add("done")
    assert wirecode("batch", "tasks.jsonl").returncode == 0
    assert model.requests[-1].json["model"] == "large"
