"""A stand-in for HAProxy that has no namespace and no process.

This, rig_server.py and rig_binding.py also run on Python 2.7.
"""
import os
import shutil
import time

from neutron_lbaas.drivers.haproxy import jinja_cfg, namespace_driver
from neutron_lib.utils import runtime

DIR = os.environ['RIG_DIR']  # not a Path: this eventlet breaks pathlib


def work():
    with open(DIR + '/delay') as delay:
        time.sleep(float(delay.read()))
    if os.path.exists(DIR + '/broken'):
        raise RuntimeError(DIR + '/broken exists')


class LoadBalancers(namespace_driver.LoadBalancerManager):
    def create(self, loadbalancer):
        work()
        super(LoadBalancers, self).create(loadbalancer)


class HaproxyWithoutTraffic(namespace_driver.HaproxyNSDriver):
    """Makes the real driver's calls to Neutron and writes its haproxy.conf, but touches no network."""

    def __init__(self, *arguments):
        super(HaproxyWithoutTraffic, self).__init__(*arguments)
        self._loadbalancer = LoadBalancers(self)

    def exists(self, loadbalancer_id):
        return loadbalancer_id in self.deployed_loadbalancers

    def create(self, loadbalancer):
        self.plugin_rpc.plug_vip_port(loadbalancer.vip_port.id)
        self.update(loadbalancer)

    def update(self, loadbalancer):
        work()
        conf, socket, folder = (
            self._get_state_file_path(loadbalancer.id, name) for name in ('haproxy.conf', 'haproxy_stats.sock', ''))
        jinja_cfg.save_config(conf, loadbalancer, socket, self.conf.haproxy.user_group, folder)
        self.deployed_loadbalancers[loadbalancer.id] = loadbalancer

    @runtime.synchronized('haproxy-driver')
    def undeploy_instance(self, loadbalancer_id, **_):
        deployed = self.deployed_loadbalancers.pop(loadbalancer_id, None)
        if deployed:
            self.plugin_rpc.unplug_vip_port(deployed.vip_port.id)
        shutil.rmtree(os.path.join(self.state_path, loadbalancer_id), ignore_errors=True)

    def get_stats(self, loadbalancer_id):
        return {}
