"""A compute driver whose amphorae are namespaces, each running Octavia's own agent and HAProxy."""
import contextlib
import os
import pathlib
import shutil
import signal
import subprocess
import threading

from octavia.common import constants, data_models
from oslo_config import cfg

from rig_octavia import DIR, PortsOnlyCompute

INIT = pathlib.Path(__file__).parent.parent / 'amphora/init'
VSCTL = 'ovs-vsctl', f'--db=unix:{DIR}/run/ovs.sock', '--timeout=60'


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


class Amphora:
    def __init__(self, compute_id):
        self.name = f'amphora-{compute_id[:8]}'
        self.namespace = f'{os.environ["RIG_NAMESPACE"]}-{self.name}'
        self.enter = 'nsenter', f'--net=/run/netns/{self.namespace}'
        self.state = DIR / 'state' / self.name
        self.pid_file = DIR / 'run' / f'{self.name}.pid'

    @property
    def address(self):
        return (self.state / 'address').read_text()

    def lease_address(self):
        for host in range(100, 255):
            with contextlib.suppress(FileExistsError):
                (DIR / f'run/192.0.2.{host}').touch(exist_ok=False)
                return (self.state / 'address').write_text(f'192.0.2.{host}')
        raise RuntimeError('the management network is full')

    def cable(self, interface, peer):
        run('ip', 'link', 'add', peer, 'up', 'type', 'veth', 'peer', 'name', interface, 'netns', self.namespace)
        run(*self.enter, 'ethtool', '--offload', interface, 'tx', 'off')

    def boot(self, files):
        for name in 'lib', 'log':
            (self.state / name).mkdir(parents=True)
        for path, text in files.items():
            file = self.state / 'drive' / path.lstrip('/')
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        self.lease_address()

        run('ip', 'netns', 'add', self.namespace)
        peer = 'mgmt-' + self.name[-8:]
        self.cable('eth0', peer)
        run('ip', 'link', 'set', peer, 'master', 'mgmt')
        run(*self.enter, 'ip', 'address', 'add', f'{self.address}/24', 'dev', 'eth0')
        run(*self.enter, 'ip', 'link', 'set', 'eth0', 'up')

        with open(self.state / 'log/console.log', 'w') as console:
            process = subprocess.Popen(
                [*self.enter, 'unshare', '--mount', '--uts', '--ipc', '--pid', '--mount-proc', '--kill-child',
                 INIT, self.state, shutil.which('haproxy')],
                env={'PATH': '/usr/sbin:/usr/bin', 'LANG': 'C.UTF-8', 'HOME': '/run', 'PYTHONWARNINGS': 'ignore'},
                stdout=console, stderr=console, start_new_session=True)
        self.pid_file.write_text(f'{process.pid} {started_at(process.pid)}\n')
        threading.Thread(target=process.wait, daemon=True).start()

    def plug(self, port):
        tap, interface = 'tap' + port['id'][:11], 'new' + port['id'][:11]  # the agent finds it by its MAC
        self.cable(interface, tap)
        run(*self.enter, 'ip', 'link', 'set', interface, 'address', port['mac_address'])
        run(*VSCTL, 'add-port', 'br-int', tap, '--', 'set', 'Interface', tap, f'external_ids:iface-id={port["id"]}')

    def destroy(self):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            pid, since = self.pid_file.read_text().split()
            self.pid_file.unlink()
            (DIR / 'run' / self.address).unlink()
            if started_at(pid) == since:
                os.killpg(int(pid), signal.SIGKILL)
        subprocess.run(['ip', 'netns', 'delete', self.namespace], check=False)


def started_at(pid):
    return pathlib.Path(f'/proc/{pid}/stat').read_text().rpartition(') ')[2].split()[19]


class NamespaceCompute(PortsOnlyCompute):
    def build(self, *arguments, **keywords):
        compute_id = super().build(*arguments, **keywords)
        Amphora(compute_id).boot(keywords['config_drive_files'])
        return compute_id

    def get_amphora(self, compute_id, management_network_id=None):
        return data_models.Amphora(
            compute_id=compute_id, status=constants.ACTIVE, lb_network_ip=Amphora(compute_id).address), None

    def attach_network_or_port(self, compute_id, network_id=None, ip_address=None, port_id=None):
        interface = super().attach_network_or_port(compute_id, network_id, ip_address, port_id)
        bound = self.ports('PUT', '/' + interface.port_id, json={'port': {'binding:host_id': cfg.CONF.host}})
        Amphora(compute_id).plug(bound.json()['port'])
        return interface

    def delete(self, compute_id):
        super().delete(compute_id)
        if compute_id:
            Amphora(compute_id).destroy()

    def _release(self, **filters):
        for port in self.ports('GET', params=filters).json()['ports']:
            tap = 'tap' + port['id'][:11]
            run(*VSCTL, '--if-exists', 'del-port', tap)
            subprocess.run(['ip', 'link', 'delete', tap], check=False)
        super()._release(**filters)
