"""The drop-ins refuse a version of their library that has not been tested."""

import pytest
from voxwarp._compat._versions import require_tested

TESTED = "1.5.1", "1.6"


@pytest.mark.parametrize("installed", ["1.5.1", "1.5.1.post1", "1.6", "1.6.2", "1.6.2+local"])
def test_a_tested_version_is_accepted(installed):
    assert require_tested("monai", installed, TESTED) is None


@pytest.mark.parametrize("installed", ["1.5", "1.5.10", "1.60", "1.6.0rc1", "1.6.dev1", "2.0.0"])
def test_another_is_refused_by_name_with_what_to_do(installed):
    with pytest.raises(ImportError, match=rf"monai {installed}, .*pip install 'monai==1\.6\.\*'"):
        require_tested("monai", installed, TESTED)
