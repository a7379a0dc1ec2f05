"""The files of `cluster init`. tests/hosts runs them."""

import shlex
import subprocess

import kubernetes_validate
import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from typer.testing import CliRunner

from scenebench.cli import app
from scenebench.errors import InputError

ODD = "/opt/my $envs/it's/python"


@pytest.fixture
def init(tmp_path):
    def written(*arguments):
        command = ["cluster", "init", *arguments, "--out", str(tmp_path / "file")]
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
        return (tmp_path / "file").read_text()

    return written


@pytest.mark.parametrize("hosts", [["192.0.2.1"], ["192.0.2.1", "192.0.2.2", "192.0.2.3"]])
def test_with_rays_defaults_filled_in_the_config_is_valid_and_stops_no_ray(init, hosts):
    config = prepare_config(yaml.safe_load(init("ssh", *hosts, "--python", ODD)))
    validate_config(config)
    assert [config["provider"]["head_ip"], *config["provider"]["worker_ips"]] == hosts
    assert "ray stop" not in str(config)
    assert ODD in shlex.split(config["worker_start_ray_commands"][0])


def test_the_sbatch_script_hands_on_odd_paths_and_arguments(init, tmp_path, monkeypatch):
    (python := tmp_path / "it's $python").write_text('#!/bin/sh\necho "$SCENEBENCH_HOME|$5"')
    python.chmod(0o700)
    monkeypatch.setenv("SCENEBENCH_HOME", ODD)
    script = init("slurm", "--python", str(python), "--gpus=0")
    assert "gres" not in script
    out = subprocess.check_output(["sh", "-c", script, "job", "a b"], text=True, env={})
    assert out == f"{ODD}|a b\n"


@pytest.mark.parametrize("options", [[], ["--data=scans", "--gpus=0"]])
def test_the_manifests_pods_and_claim_fit_the_schemas_of_kubernetes(init, options):
    claim, cluster = yaml.safe_load_all(init("kubernetes", "lab/scenebench:1", *options))
    groups = [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]
    pods = [{"apiVersion": "v1", "kind": "Pod", **group["template"]} for group in groups]
    for resource in (claim, *pods):
        kubernetes_validate.validate(resource, "1.34", strict=True)
    for spec in (pod["spec"] for pod in pods):
        mounts = spec["containers"][0]["volumeMounts"]
        assert [mount["name"] for mount in mounts] == [each["name"] for each in spec["volumes"]]
    pods[0]["spec"]["containers"][0]["imag"] = "misspelt"
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pods[0], "1.34", strict=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ssh", "me@gpu1"], "--user"),
        (["ssh", "gpu1; reboot"], "not a host name"),
        (["ssh", "192.0.2.1", "192.0.2.1"], "named twice"),
        (["ssh", "localhost", "192.0.2.1"], "no other host reaches"),
        (["slurm", "--time=12h"], "12:00:00"),
        (["slurm", "--time=0:09:59"], "at least 10 minutes"),
        (["kubernetes", "image", "--name=My_Lab"], "lower-case"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(init, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        init(*arguments)
    assert list(tmp_path.iterdir()) == []


def test_an_edited_file_is_not_overwritten(init, tmp_path):
    (tmp_path / "file").write_text("edited")
    with pytest.raises(InputError, match="exists"):
        init("slurm")
    assert (tmp_path / "file").read_text() == "edited"
