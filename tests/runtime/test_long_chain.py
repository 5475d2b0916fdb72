import pytest

pytestmark = pytest.mark.suite("exhaustive")


def test_every_counting_barrier_frees_ten_million_objects_at_once(barrierbench):
    done = barrierbench.run("verify", "--barrier", "rc-*", "--time=0.7s")
    assert done.returncode == 0, done.stdout
    assert " ".join(done.stdout.split()).count(" 10000000 objects dropped at once") == 16
