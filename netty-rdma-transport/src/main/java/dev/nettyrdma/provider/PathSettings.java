package dev.nettyrdma.provider;

import java.util.List;

/** The settings that decide which addresses and devices a stream may use. */
public record PathSettings(DeviceFilter devices, AddressMap addressMap) {
    public static final PathSettings NONE = new PathSettings(DeviceFilter.ANY, AddressMap.NONE);

    /** Returns the adapters that are up and may be used. */
    public List<Adapter> adapters() {
        return devices.select(Adapters.current());
    }
}
