package inventory

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

const machines = `{"resources": [
 {"mode": "managed", "module": "module.pool[\"eu.1\"]", "type": "google_compute_instance", "name": "vm",
  "provider": "module.pool.provider[\"registry.opentofu.org/hashicorp/google\"].eu", "instances": [
   {"index_key": "a b", "attributes": {"network_interface": [{"network_ip": "10.0.0.1", "access_config": [{"nat_ip": "192.0.2.1"}]}],
     "metadata": {"shown": "yes", "marked": "HUSH"}, "disks": [{"key": "HUSH"}]},
    "sensitive_attributes": [
     [{"type": "get_attr", "value": "metadata"}, {"type": "index", "value": {"value": "marked", "type": "string"}}],
     [{"type": "get_attr", "value": "disks"}, {"type": "index", "value": {"value": {"key": "HUSH"}, "type": ["object", {}]}}]]}]},
 {"mode": "managed", "type": "azurerm_linux_virtual_machine", "name": "vm", "provider": "provider[\"registry.terraform.io/hashicorp/azurerm\"]",
  "instances": [{"attributes": {"public_ip_address": "", "private_ip_address": "10.0.0.2", "admin_password": "HUSH", "custom_data": "HUSH"}}]},
 {"mode": "managed", "type": "aws_instance", "name": "web", "provider": "provider[\"registry.terraform.io/hashicorp/aws\"]", "instances": [
   {"index_key": 0, "attributes": {"id": "i-0", "public_ip": "192.0.2.3", "tags": {"Name": "web", "Role": "a"}}},
   {"index_key": 0, "deposed": "00000001", "attributes": {"id": "i-old"}},
   {"index_key": 1, "attributes": {"id": "i-1", "private_ip": "10.0.0.4", "tags": {"Name": "web"}}}]},
 {"mode": "managed", "type": "hcloud_server", "name": "x", "provider": "provider[\"registry.opentofu.org/hetznercloud/hcloud\"]",
  "instances": [{"attributes": {}}]}]}`

func TestMachinesOfEachCloud(t *testing.T) {
	found, err := OfStacks(
		[]Stack{
			{ID: "dev/vms", Name: "vms", Environment: "dev", Instances: Instances([]byte(machines), IsHostOrGroup)},
		},
		func(string) {},
	)
	if err != nil {
		t.Fatal(err)
	}
	addresses := map[string]any{}
	for name, host := range found.Hosts {
		addresses[name] = host.Variables["ansible_host"]
	}
	if want := map[string]any{
		"dev.vms.module.pool.eu_2e1.google_compute_instance.vm.a_20b": "192.0.2.1",
		"dev.vms.azurerm_linux_virtual_machine.vm":                    "10.0.0.2",
		"dev.vms.aws_instance.web.0":                                  "192.0.2.3",
		"dev.vms.aws_instance.web.1":                                  "10.0.0.4",
	}; !maps.Equal(addresses, want) {
		t.Errorf("got %v, want %v", addresses, want)
	}
	if encoded, _ := json.Marshal(found); strings.Contains(string(encoded), "HUSH") ||
		!strings.Contains(string(encoded), `"shown":"yes"`) {
		t.Errorf("the wrong attributes are left out: %s", encoded)
	}
}

func TestNamesOfCloudTerraform(t *testing.T) {
	for want, rules := range map[string]StateRules{
		"aws_instance_web_0 aws_instance_web_1 azurerm_linux_virtual_machine_vm": {},
		"web_0 web_1":   {Hostnames: []any{"tag:Name"}},
		"Role_a i-1 id": {Hostnames: []any{"tag:Role=a", "id"}},
		"a-web web":     {Hostnames: []any{map[string]any{"name": "tag:Name", "prefix": "tag:Role", "separator": "-"}}},
		"aws_instance_web_0 aws_instance_web_1 azurerm_linux_virtual_machine_vm google_compute_instance_vm hcloud_server_x": {
			ChildModules: new(true), Mappings: []ProviderMapping{{"registry.terraform.io/hetznercloud/hcloud", []string{"hcloud_server"}}},
		},
	} {
		found, err := rules.OfState([]byte(machines), func(string) {})
		if got := strings.Join(slices.Sorted(maps.Keys(found.Hosts)), " "); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestOneNameForTwoHostsIsRefused(t *testing.T) {
	named := func(address string) []Output { return []Output{{"web", address, map[string]any{"web1": address}}} }
	if _, err := OfStacks(
		[]Stack{{ID: "a", Outputs: named("192.0.2.1")}, {ID: "b", Outputs: named("192.0.2.2")}},
		func(string) {},
	); err == nil {
		t.Error("one of the hosts was lost in silence")
	}
}

func TestAHostsNameDependsOnNoOtherEnvironment(t *testing.T) {
	web := []Output{{"web", "hosts", map[string]any{"web1": "192.0.2.1"}}}
	dev := Stack{ID: "dev/a", Environment: "dev", Outputs: web}
	prod := Stack{ID: "prod/a", Environment: "prod", Outputs: web}
	if _, err := OfStacks([]Stack{dev, prod}, func(string) {}); err == nil ||
		!strings.Contains(err.Error(), "name_by_environment") {
		t.Errorf("two environments share a host: %v", err)
	}
	dev.HostPrefix = "dev."
	prod.HostPrefix = "prod."
	for _, stacks := range [][]Stack{{dev}, {dev, prod}} {
		found, err := OfStacks(stacks, func(string) {})
		if err != nil || found.Hosts["dev.web1"] == nil || len(found.Hosts) != len(stacks) {
			t.Errorf("with %d environments: %v, %v", len(stacks), found.Hosts, err)
		}
	}
}
