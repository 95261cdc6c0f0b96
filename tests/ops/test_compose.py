import re
from pathlib import Path

import yaml

from ops import sample_producer

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
DOCKERFILE = (ROOT / "ops/Dockerfile").read_text()
PULLED = [service for service in SERVICES.values() if "image" in service]


def test_images_are_pinned():
    images = [*(service["image"] for service in PULLED), *re.findall(r"^FROM (\S+)", DOCKERFILE, re.M)]
    assert len(images) == 4
    assert all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images)


def test_ports_are_on_the_loopback_address_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_servers_have_health_checks_and_keep_their_data():
    assert "\nHEALTHCHECK " in DOCKERFILE
    for service in PULLED:
        assert service["healthcheck"]["test"]
        sources = {volume.split(":")[0] for volume in service["volumes"]}
        assert sources & COMPOSE["volumes"].keys()
        assert all((ROOT / source).is_dir() for source in sources - COMPOSE["volumes"].keys())


def test_our_image_is_not_root_and_is_sent_what_it_copies():
    assert int(re.findall(r"^USER (\S+)", DOCKERFILE, re.M)[-1]) > 0
    for source in " ".join(re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.M)).split():
        assert (ROOT / source).exists()
        assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()


def test_there_is_no_password_and_no_administrator():
    assert not [name for service in SERVICES.values() for name in service.get("environment", ()) if "PASSWORD" in name]
    grafana = SERVICES["grafana"]["environment"]
    assert grafana["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert grafana["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def test_workers_can_be_scaled_and_found_and_follow_the_samples_keywords():
    (job,) = yaml.safe_load((ROOT / "ops/prometheus/prometheus.yml").read_text())["scrape_configs"]
    (name,) = job["dns_sd_configs"][0]["names"]
    assert not {"ports", "container_name"} & SERVICES[name].keys()
    assert set(sample_producer.KEYWORDS) <= set(SERVICES[name]["command"])
