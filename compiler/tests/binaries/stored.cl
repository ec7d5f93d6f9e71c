typedef struct {
    int count;
    float4 scale;
} settings;

constant float weights[4] = {0.5f, 0.25f, 0.125f, 0.125f};
constant float *global chosen = &weights[1];
int launches;

kernel void stored(global float4 *out, settings given, local float *shared, constant int *offsets,
                   read_only image2d_t image, sampler_t sampler) {
    size_t id = get_global_id(0);
    shared[get_local_id(0)] = sin(weights[id % 4]) / *chosen;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = read_imagef(image, sampler, (int2)(offsets[id], 0)) * given.scale + shared[0];
    printf("%d\n", launches += given.count);
}
