from stack import Stack


def test_the_running_auditor_signs_for_a_machine_without_its_key(stack, tmp_path):
    stack.write("published", stack.cli("checkpoint").out)
    task = stack.run("keen.opinion", None)["task"]

    (tmp_path / "keys").mkdir()
    for name in ("archive", "checkpoints.json", "ports.json", "root.pub", "keys/operator"):
        (tmp_path / name).symlink_to(stack.project.state / name)
    elsewhere = Stack(stack.folder, env={**stack.env, "FOLKMOOT_STATE": str(tmp_path)})
    assert elsewhere.cli("export", task, "-o", tmp_path / "task.zip").code == 0

    verdict = stack.cli("verify", tmp_path / "task.zip", "--since", "published", "--json").json
    assert (verdict["verdict"], set(verdict["checks"].values())) == ("verified", {"passed"})
