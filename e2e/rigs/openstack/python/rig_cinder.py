"""Cinder's scheduler, volume service and API in one process, over a driver that stores nothing."""
import eventlet
eventlet.monkey_patch()

import sys

from cinder import objects
objects.register_all()

from cinder import coordination, rpc, service
from cinder.common import config
from cinder.volume import driver
from oslo_log import log


class Driver(driver.VolumeDriver):
    def nothing(self, *args, **kwargs):
        pass

    check_for_setup_error = create_volume = delete_volume = nothing
    create_export = ensure_export = remove_export = terminate_connection = nothing

    def initialize_connection(self, volume, connector, **kwargs):
        return {'driver_volume_type': 'fake', 'data': {}}

    def get_volume_stats(self, refresh=False):
        return {'volume_backend_name': 'rig', 'vendor_name': 'rig', 'driver_version': '1',
                'storage_protocol': 'fake', 'reserved_percentage': 0,
                'total_capacity_gb': 'infinite', 'free_capacity_gb': 'infinite'}


if __name__ == '__main__':
    config.CONF(sys.argv[1:], project='cinder')
    log.setup(config.CONF, 'cinder')
    rpc.init(config.CONF)
    coordination.COORDINATOR.start()
    service.Service.create(binary='cinder-scheduler').start()
    service.Service.create(binary='cinder-volume', host='rig@rig', service_name='rig').start()
    service.WSGIService('osapi_volume').start()
    eventlet.Event().wait()
