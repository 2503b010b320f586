import base64
import json

import pytest

from folkmoot import FolkmootError
from folkmoot.cli.erasure.receipts import as_receipt, check, label_of
from folkmoot.project.keys import root_file


async def test_only_the_auditors_own_receipt_for_that_person_passes(moot, tmp_path, capsys):
    path, project = tmp_path / "receipt.json", moot._project

    def verdict(receipt, person=None, root=None, encoding="utf-8"):
        path.write_text(json.dumps(receipt), encoding)
        code = check(lambda: project, path, person, root, json=True)
        said = json.loads(capsys.readouterr().out)["verdict"]
        assert code == (said != "verified")
        return said

    async def last_word():
        return await as_receipt(moot.me, (await moot.docket.refresh()).report_on(moot.label("ana")))

    await moot.run("judge", "a letter", subject="ana")
    await moot.docket.hold("case-1", moot.label("ana"))
    await moot.erase("ana", "held")
    assert verdict(await last_word()) == "invalid"

    await moot.docket.release("case-1")
    await moot.erase("ana")
    receipt = await last_word()
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert verdict(receipt, "ANA", encoding=encoding) == "verified"
    assert verdict({"receipt": receipt}) == "verified"
    assert verdict(receipt, "ben") == "invalid"

    inflated = base64.b64decode(receipt["message"]).replace(b'"tasks":1', b'"tasks":9')
    assert verdict({**receipt, "message": base64.b64encode(inflated).decode()}) == "invalid"
    other = tmp_path / "root.pub"
    other.write_text(json.dumps({**json.loads(root_file(project).read_text()), "root": "11" * 32}))
    assert verdict(receipt, root=other) == "invalid"

    for junk in ([], {"version": 1}, {"receipt": None}, {**receipt, "chain": 5}):
        with pytest.raises(FolkmootError, match="is no receipt"):
            verdict(junk)
    with pytest.raises(FolkmootError, match="is empty"):
        label_of(project, " ")
