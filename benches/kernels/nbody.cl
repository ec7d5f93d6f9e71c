// The acceleration of each body; w is its mass. For work-groups of 128.
kernel void nbody(global float4 *out, global const float4 *bodies, int n) {
    local float4 tile[128];
    float4 self = bodies[get_global_id(0)];
    float3 pull = 0;
    for (int start = 0; start < n; start += 128) {
        tile[get_local_id(0)] = bodies[start + get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 128; j++) {
            float3 offset = tile[j].xyz - self.xyz;
            float inverse = rsqrt(dot(offset, offset) + 0.01f);
            pull += offset * (tile[j].w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = (float4)(pull, 0);
}
