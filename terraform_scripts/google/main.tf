# A network and one private instance, in the project that GOOGLE_PROJECT names.

terraform {
  required_version = ">= 1.4"
  required_providers {
    google = { source = "hashicorp/google", version = "~> 7.0" }
  }
  backend "gcs" {}
}

variable "region" {
  type = string
}

variable "instance_name" {
  type = string
}

provider "google" {
  region = var.region
}

data "google_compute_zones" "available" {}

resource "google_compute_network" "main" {
  name                    = "${var.instance_name}-${var.region}"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "main" {
  name          = var.instance_name
  network       = google_compute_network.main.id
  ip_cidr_range = "10.0.1.0/24"
}

resource "google_compute_instance" "main" {
  name         = var.instance_name
  machine_type = "e2-micro"
  zone         = data.google_compute_zones.available.names[0]

  boot_disk {
    initialize_params {
      image = "debian-cloud/debian-12"
    }
  }

  network_interface {
    subnetwork = google_compute_subnetwork.main.id
  }

  lifecycle {
    # A new zone in the region is no reason to replace the instance.
    ignore_changes = [zone]
  }
}

output "instance_id" {
  value = google_compute_instance.main.instance_id
}

output "addresses" {
  value = [google_compute_instance.main.network_interface[0].network_ip]
}
