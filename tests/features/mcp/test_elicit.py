import asyncio
import json

FORM = {
    "type": "object",
    "properties": {
        "age": {"type": "integer", "minimum": 0, "title": "Age"},
        "ok": {"type": "boolean"},
        "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
        "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b", "c"]}},
        "city": {"type": "string", "default": "Oslo"},
        "note": {"type": "string"},
    },
    "required": ["age", "ok"],
}


async def elicit(session, **request):
    return json.loads((await session.call("mcp__s__ask", message="Who?", **request)).text)


async def test_a_form_becomes_questions_and_a_wrong_answer_is_asked_again(connect, plain):
    session = await connect(s=plain().server)
    session.answers = [["old", "Yes", "Small", "a, c", "(skip)", ""], ["41"]]
    content = {"age": 41, "ok": True, "size": "s", "tags": ["a", "c"], "city": "Oslo"}
    assert await elicit(session, requestedSchema=FORM) == {"action": "accept", "content": content}
    first, [again] = session.questions
    assert first[0].question == "MCP server s asks: Who?\nAge"
    assert [option.label for option in first[1].options] == ["Yes", "No"]
    assert first[3].multi_select
    assert "integer" in again.question


async def test_the_user_can_dismiss_a_form_and_decline_a_page(connect, plain):
    session = await connect(s=plain().server)
    session.answers = [None, ["Decline"]]
    assert await elicit(session, requestedSchema=FORM) == {"action": "cancel"}
    page = {"mode": "url", "url": "https://pay.test/1", "elicitationId": "1"}
    assert await elicit(session, **page) == {"action": "decline"}
    assert "https://pay.test/1" in session.questions[1][0].question


async def test_a_question_outlasts_the_timeout_and_goes_with_its_call(connect, plain, until):
    session = await connect(s=plain(tool_timeout_ms=400).server)
    answer = asyncio.Future()

    async def ask(questions):
        session.questions.append(questions)
        await answer

    session.context.ask = ask
    call = asyncio.create_task(elicit(session, requestedSchema=FORM))
    await until(lambda: session.questions)
    await asyncio.wait([call], timeout=0.5)
    assert call.cancel()
    await until(answer.cancelled)
