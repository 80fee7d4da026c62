from salt._submodules import import_on_demand

__getattr__ = import_on_demand(__name__)
