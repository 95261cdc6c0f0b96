"""The Helm chart, on a real API server. There is no kubelet, so no pod runs."""

import contextlib
import json
import subprocess
import tomllib
from pathlib import Path

import pytest
import trustme
import yaml

from ops.manual import DOCS
from pipeline.kafka.local.broker import free_port
from pipeline.settings import settings_from
from tests.ops.tools import need
from tests.support import eventually
from tests.test_manual import blocks

OPS = Path(__file__).parents[2] / "ops"
CHART = OPS / "helm/moodvane"
CUSTOM = {
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
    "ScaledObject": "keda.sh/v1alpha1",
}


def call(program, *arguments, stdin=None):
    outcome = subprocess.run([need(program), *map(str, arguments)], input=stdin, capture_output=True, text=True)
    assert outcome.returncode == 0 and "would violate" not in outcome.stderr, outcome.stderr
    return outcome.stdout


def definition(kind, api):
    (group, version), plural = api.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": spec,
    }


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    authority, (port, store, peer) = trustme.CA(key_type=trustme.KeyType.RSA), (free_port() for _ in range(3))
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.private_key_pem.write_to_path(tmp_path / "key")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "cert")
    (tmp_path / "tokens").write_text("token,admin,1,system:masters\n")
    config = {
        "clusters": [
            {"name": "test", "cluster": {"server": f"https://127.0.0.1:{port}", "certificate-authority": "ca"}}
        ],
        "users": [{"name": "test", "user": {"token": "token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config | {"current-context": "test"}))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path))
    etcd = f"--listen-client-urls=http://127.0.0.1:{store} --advertise-client-urls=http://127.0.0.1:{store}"
    etcd += f" --listen-peer-urls=http://127.0.0.1:{peer} --unsafe-no-fsync"
    api = f"--etcd-servers=http://127.0.0.1:{store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}"
    api += " --endpoint-reconciler-type=none --tls-cert-file=cert --tls-private-key-file=cert --token-auth-file=tokens"
    api += " --service-account-issuer=test --service-account-key-file=key --service-account-signing-key-file=key"
    with contextlib.ExitStack() as stack:
        for program, flags in (("etcd", etcd), ("kube-apiserver", api)):
            server = subprocess.Popen([need(program), *flags.split()], cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.enter_context(server)
            stack.callback(server.kill)
        eventually(
            lambda: subprocess.run([need("kubectl"), "get", "--raw", "/readyz"], capture_output=True).returncode == 0,
            120,
        )
        call("kubectl", "create", "-f", "-", stdin="\n".join(json.dumps(definition(*each)) for each in CUSTOM.items()))
        call("kubectl", "wait", "--for=condition=established", "crd", "--all")
        call(
            "kubectl",
            "label",
            "namespace",
            "default",
            *(f"pod-security.kubernetes.io/{m}=restricted" for m in ("enforce", "warn")),
        )
        yield


def test_the_chart_installs_and_upgrades(cluster):
    def get(kind, name="moodvane"):
        return json.loads(call("kubectl", "get", kind, name, "-o", "json"))

    call("helm", "install", "moodvane", CHART)
    before = get("deployment")["spec"]["template"]
    (values,) = blocks(DOCS / "kubernetes.md", "yaml")
    call("helm", "upgrade", "moodvane", CHART, "-f", "-", "--set", "settings.aspects=true", stdin=values)
    pod = get("deployment")["spec"]["template"]
    assert pod["metadata"]["annotations"] != before["metadata"]["annotations"]
    assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    call("kubectl", "create", "serviceaccount", "default")
    admitted = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "worker"}, "spec": pod["spec"]}
    call("kubectl", "create", "--dry-run=server", "-f", "-", stdin=json.dumps(admitted))

    lines = tomllib.loads(get("configmap")["data"]["moodvane.toml"])
    settings = settings_from({name.replace("-", "_"): value for name, value in lines.items()})
    assert (settings.partitions, settings.sasl_password_file) == (8, "/var/run/moodvane/sasl-password-file")
    assert get("prometheusrule")["spec"] == yaml.safe_load((OPS / "prometheus/rules.yml").read_text())
    dashboards = {f"moodvane-{path.name}": path.read_text() for path in (OPS / "grafana/dashboards").iterdir()}
    assert get("configmap", "moodvane-dashboards")["data"] == dashboards
    assert [end["port"] for end in get("servicemonitor")["spec"]["endpoints"]] == [
        p["name"] for p in get("service")["spec"]["ports"]
    ]
    assert get("scaledobject")["spec"]["maxReplicaCount"] == 8
    assert get("pdb")["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()


def test_a_worker_runs_on_the_rendered_settings(site, tmp_path):
    values = json.dumps({"settings": {"keyword": ['say "é"=zoom'], "alert-cooldown": 1_000_000}})
    rendered = call("helm", "template", CHART, "-f", "-", "--show-only", "templates/settings.yaml", stdin=values)
    (config := tmp_path / "moodvane.toml").write_text(yaml.safe_load(rendered)["data"]["moodvane.toml"])
    with site.running("--host", "127.0.0.1", env={"MOODVANE_CONFIG": str(config)}):
        site.send([{"text": "Great zoom"}])
        assert site.results(1)[0]["keywords"] == ['say "é"']
