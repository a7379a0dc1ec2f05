"""Built-in stages that each conform and cannot work together are refused in planning."""

import pytest

from scenebench.config import resolve
from scenebench.errors import InputError
from scenebench.runs.plan import plan_training
from scenebench.testing import assert_conforms

FEW = ["dataset.train_images=13", "dataset.val_images=2", "dataset.test_images=1"]
BARE = ["detector=annotated-boxes", "relation_encoders=[]"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["relation_encoders=[edgeconv]"], "edgeconv takes scans, but the data set holds images"),
        (BARE[:1], "image-context reads the regions' features"),
        (BARE, "An LSTM decoder reads the regions' features"),
        ([*BARE, "decoder=attention-gru"], "attention-gru reads the regions' features"),
        (["decoder=attention-gru", "region_classifier=decoder-state"], "hands on its states"),
    ],
)
def test_a_misfit_is_refused_before_scheduling(changes, message):
    with pytest.raises(InputError, match=message):
        plan_training(resolve("encoded-captions", "demo-images", [*FEW, *changes]))


def test_fusion_pools_probabilities_after_a_decoder_without_states():
    changes = ["decoder=attention-gru", "region_classifier=tfidf", "scene_classifier=fusion"]
    assert_conforms("encoded-captions", overrides=changes)
