def test_a_prompt_may_begin_with_the_word_model(pi):
    pi.only("plan-mode")
    pi.model.default = "Planned."
    rpc = pi.rpc()
    rpc.prompt("/plan model the orders as events")
    assert "model the orders as events" in [it.text for it in pi.model.requests[0].messages]
