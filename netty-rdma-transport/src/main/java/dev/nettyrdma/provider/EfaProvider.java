package dev.nettyrdma.provider;

/** AWS's Elastic Fabric Adapter. It has not been tested. */
final class EfaProvider extends RdmProvider {
    private static final int OFFER_CODE = 2;
    private static final int FRAME_SIZE = 8 << 10;
    private static final int IN_PLACE_THRESHOLD = 2 << 10;

    EfaProvider() {
        super("efa", "efa", OFFER_CODE, FRAME_SIZE, IN_PLACE_THRESHOLD);
    }

    @Override
    String whyMissing() {
        return "this machine has no EFA device, or this libfabric was built without efa. " + Diagnosis.LOG_LEVEL_HINT;
    }
}
