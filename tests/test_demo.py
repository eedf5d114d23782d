import subprocess

from tests.support.program import PROGRAM, ROOT


def test_the_demo_runs_and_recovers_its_rejected_record(weir):
    result = subprocess.run(
        [ROOT / "scripts/demo.sh", PROGRAM], env=weir.env, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert '{"i":228930314431312348,"n":"Linen towel","p":null}' in result.stdout
