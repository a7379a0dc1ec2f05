import pytest
import torch
from sklearn.svm import LinearSVC

from scenebench.api import LinearSvm, stratified_folds


def clouds(labels, spread):
    labels = torch.tensor(labels)
    noise = torch.randn(len(labels), 4, generator=torch.Generator().manual_seed(0))
    return torch.eye(4)[labels] + spread * noise, labels


@pytest.mark.parametrize("classes", [[0, 1, 2, 3], [1, 3], [0, 2, 3]])
def test_it_predicts_as_scikit_learn_s_whichever_classes_have_examples(classes):
    features, labels = clouds(classes * 20, 0.7)
    svm = LinearSvm(4, 4, c=1)
    svm.fit(zip(features.split(7), labels.split(7), strict=True))
    expected = LinearSVC(dual=False).fit(features, labels).predict(features)
    assert svm(features).argmax(-1).tolist() == expected.tolist()
    assert svm(features)[:, classes].sum(-1).tolist() == pytest.approx([1] * len(labels))


def test_cross_validation_finds_the_penalty_that_faint_features_need():
    features, labels = clouds([0, 0, 0, 1] * 9, 0.05)
    accuracies = []
    for c in (0.1, None):
        svm = LinearSvm(4, 2, c)
        svm.fit([(features / 10, labels)])
        accuracies.append((svm(features / 10).argmax(-1) == labels).float().mean().item())
    assert accuracies == [0.75, 1]


def test_its_confidence_is_about_its_accuracy():
    features, labels = clouds([0, 1, 2, 3] * 200, 0.6)
    svm = LinearSvm(4, 4)
    svm.fit([(features[:400], labels[:400])])
    confidence, guesses = svm(features[400:]).max(-1)
    assert abs(confidence.mean() - (guesses == labels[400:]).float().mean()) < 0.05


@pytest.mark.parametrize("labels", [[2], [0, 1], [1, 1, 1]])
def test_a_handful_of_examples_is_enough(labels):
    features, labels = clouds(labels, 0)
    svm = LinearSvm(4, 4)
    svm.fit([(features, labels)])
    assert svm(features).argmax(-1).tolist() == labels.tolist()


def test_folds_share_each_class_evenly():
    labels = torch.tensor([1, 0, 1, 1, 0, 0, 1, 1, 1])
    folds = stratified_folds(labels, 3)
    assert [folds[labels == k].bincount().tolist() for k in (0, 1)] == [[1, 1, 1], [2, 2, 2]]
