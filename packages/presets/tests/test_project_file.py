def test_a_projects_presets_file_is_not_passed_over_in_silence(pi):
    pi.only("presets")
    (pi.project / ".pi").mkdir()
    (pi.project / ".pi/presets.json").write_text('{"review": {"tools": ["read"]}}')
    rpc = pi.rpc()
    rpc.prompt("/preset review")
    rpc.wait_until(lambda: any(".pi/presets.json is not read" in it for it in rpc.notices))
