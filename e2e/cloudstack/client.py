"""Drives the simulator with a client that shares nothing with Fairlead, and prints what it saw."""
import json
import sys

from cs import CloudStack, CloudStackException

url, key, secret, method = sys.argv[1:]
cloud = CloudStack(url, key, secret, method=method, poll_interval=0.02)


def error_of(command, **parameters):
    try:
        command(**parameters)
    except CloudStackException as error:
        (body,) = error.response.json().values()
        return body.get("jobresult", body)["errorcode"]


machines = cloud.listVirtualMachines(fetch_list=True)
network = machines[0]["nic"][0]["networkid"]
address = cloud.associateIpAddress(networkid=network, fetch_result=True)["ipaddress"]
rule = dict(name="web", algorithm="roundrobin", publicport=80, privateport=30080, publicipid=address["id"])
created = cloud.createLoadBalancerRule(**rule, openfirewall=False, fetch_result=True)["loadbalancer"]
members = dict(id=created["id"], virtualmachineids=[one["id"] for one in machines[:2]], fetch_result=True)
cloud.assignToLoadBalancerRule(**members)
cloud.createFirewallRule(
    ipaddressid=address["id"], protocol="tcp", startport=80, cidrlist="198.51.100.0/24", fetch_result=True
)
# With over ten tags, tags[10] is signed before tags[1].
# There is no ~ here: this client signs it bare, and the server's URLEncoder does not.
tags = [{"key": f"key {index}", "value": "A b*!'()ü&=+"} for index in range(12)]
cloud.createTags(resourceids=created["id"], resourcetype="LoadBalancer", tags=tags, fetch_result=True)

seen = {
    "address": address["ipaddress"],
    "machines": {"paged": len(machines), "unpaged": len(cloud.listVirtualMachines()["virtualmachine"])},
    "tags": [tag["value"] for tag in cloud.listTags(resourceid=created["id"], fetch_list=True)],
    "errors": {
        "portTaken": error_of(cloud.createLoadBalancerRule, **rule),
        "adminOnly": error_of(cloud.listManagementServersMetrics),
        "wrongSecret": error_of(CloudStack(url, key, "wrong", method=method).listNetworks),
        "assignedTwice": error_of(cloud.assignToLoadBalancerRule, **members),
    },
}
print(json.dumps(seen))
