from lanescope.evidence import Caveat


def kinds_in(family, *modules):
    """The tags of the findings that some modules of evidence define."""
    return {
        each.__struct_config__.tag
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, family) and not issubclass(each, Caveat)
        if each.__module__ == module.__name__ and not each.__subclasses__()
    }
