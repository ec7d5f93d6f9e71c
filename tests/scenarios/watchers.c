// Shows that the runner notices what it is there to notice.

#include "support/app.h"

// Makes the probe layer misuse Vulkan on clast's behalf.
SCENARIO(validation_reports, "hazard leak bad_shader")
{
    struct app app;
    probe()->fault = variant("hazard") ? REPEAT_COPIES : variant("leak") ? LEAK_BUFFERS : SPOIL_SHADERS;
    expect_complaint(variant("hazard") ? "SYNC-HAZARD" : variant("leak") ? "VUID-vkDestroyDevice-device" : "spirv-val");
    start_app(&app);
    cl_mem copy = new_buffer(&app);
    // With an odd size it is Vulkan's own copy on every driver, and never a shader.
    OK(clEnqueueCopyBuffer(app.queue, app.buffer, copy, 0, 0, BYTES - 1, NO_EVENTS));
    OK(clFinish(app.queue));
    OK(clReleaseMemObject(copy));
    close_app(&app);
}

SCENARIO(instance_left_behind)
{
    struct app app;
    expect_complaint("Vulkan objects are left");
    find_device(&app);
    pass();
    _exit(OWN_STATUS);
}
