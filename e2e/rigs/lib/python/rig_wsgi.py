"""WSGI factories for gunicorn. Each resets sys.argv, which oslo.config would otherwise parse."""
import os
import sys


def keystone():
    sys.argv = ['keystone']
    from keystone.server import wsgi
    return wsgi.initialize_public_application()


def neutron():
    sys.argv = ['neutron']
    from neutron.wsgi import api
    return api.application


def octavia():
    sys.argv = ['octavia', '--config-file', os.environ['RIG_DIR'] + '/etc/octavia.conf']
    from octavia.api import app
    import rig_octavia
    if 'RIG_OVN' in os.environ:
        import rig_ovn
        rig_ovn.move_sockets()
    application = app.setup_app()
    rig_octavia.start_worker()
    return application


def glance():
    sys.argv = ['glance']
    from glance.common import wsgi_app
    wsgi_app.CONFIG_FILES = ['glance.conf']
    return wsgi_app.init_app()


def nova():
    """The API, with the services that rig_nova.py runs beside it on Zed."""
    sys.argv = ['nova']
    os.environ['OS_NOVA_CONFIG_FILES'] = ';'.join(
        [sys.prefix + '/etc/nova/api-paste.ini', os.environ['RIG_DIR'] + '/etc/nova.conf'])
    from nova.wsgi import osapi_compute  # chooses threads over eventlet, so it has to come first
    from nova import context, service
    from nova.compute import rpcapi
    from nova.objects import host_mapping
    for name in 'conductor', 'scheduler':
        service.Service.create(binary=f'nova-{name}', topic=name).start()
    service.Service.create(binary='nova-compute', topic=rpcapi.RPC_TOPIC, topic_alt=rpcapi.RPC_TOPIC_ALT).start()
    host_mapping.discover_hosts(context.get_admin_context())
    return osapi_compute.application


def placement():
    sys.argv = ['placement']
    from placement import wsgi
    return wsgi.init_application()


def barbican():
    sys.argv = ['barbican']
    from barbican.common import config
    from paste import deploy
    etc = os.environ['RIG_DIR'] + '/etc'
    config.CONF([], project='barbican', default_config_files=[etc + '/barbican.conf'])
    return deploy.loadapp(f'config:{etc}/barbican-paste.ini')
