import base64
import json

import pytest

from folkmoot import FolkmootError
from folkmoot.cli.erasure.receipts import as_receipt, label_of
from folkmoot.cli.proving.proofs import verify


async def test_only_the_auditors_own_receipt_for_that_person_passes(moot, tmp_path, capsys):
    path, project = tmp_path / "receipt.json", moot._project

    async def verdict(receipt, person=None, root=None, encoding="utf-8"):
        path.write_text(json.dumps(receipt), encoding)
        code = await verify(lambda: project, str(path), root, None, None, person, json=True)
        said = json.loads(capsys.readouterr().out)["verdict"]
        assert code == (said != "verified")
        return said

    async def last_word():
        return await as_receipt(moot.me, (await moot.docket.refresh()).report_on(moot.label("ana")))

    await moot.run("judge", "a letter", subject="ana")
    await moot.docket.hold("case-1", moot.label("ana"))
    await moot.erase("ana", "held")
    assert await verdict(await last_word()) == "invalid"

    await moot.docket.release("case-1")
    await moot.erase("ana")
    receipt = await last_word()
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert await verdict(receipt, "ANA", encoding=encoding) == "verified"
    assert await verdict({"receipt": receipt}) == "verified"
    assert await verdict(receipt, "ben") == "invalid"

    inflated = base64.b64decode(receipt["message"]).replace(b'"tasks":1', b'"tasks":9')
    assert await verdict({**receipt, "message": base64.b64encode(inflated).decode()}) == "invalid"
    assert await verdict(receipt, root="11" * 32) == "invalid"

    for junk in ([], {"version": 1}, {"receipt": None}, {**receipt, "chain": 5}):
        with pytest.raises(FolkmootError, match=r"is no receipt|is damaged"):
            await verdict(junk, "ana")
    with pytest.raises(FolkmootError, match="is empty"):
        label_of(project, " ")
