#version 460
#extension GL_EXT_buffer_reference : require

// The kernel of the benchmark's launch rows. Give it to run.c without counts of groups.
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words from, to; };

void main() { to.at[gl_GlobalInvocationID.x] = from.at[gl_GlobalInvocationID.x] + 1; }
