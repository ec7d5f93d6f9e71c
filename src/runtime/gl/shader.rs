//! Copies between textures by a compute shader, for GPUs on which that is faster than GL's own.

use std::ffi::CString;

use super::api::*;
use super::describe::Name;
use crate::format::Format;

const COMPUTE_SHADER: u32 = 0x91B9;
const LINK_STATUS: u32 = 0x8B82;
const READ_ONLY: u32 = 0x88B8;
const WRITE_ONLY: u32 = 0x88B9;
const ALL_BARRIERS: u32 = u32::MAX;
/// The width and height of a work-group.
const GROUP: [u32; 2] = [32, 8];
/// For texels of 1, 2, 4, 8 and 16 bytes, a format that shows their bits: in GL and in GLSL.
const VIEWS: [(u32, &str); 5] = [
    (0x8232, "r8ui"),
    (0x8234, "r16ui"),
    (0x8236, "r32ui"),
    (0x823C, "rg32ui"),
    (0x8D70, "rgba32ui"),
];

impl Gl {
    fn program(&self, gl: Compute, index: usize) -> Option<u32> {
        let program = *self.programs[index].get_or_init(|| {
            let ([x, y], (_, view)) = (GROUP, VIEWS[index]);
            let source = CString::new(format!(
                "#version 430
                layout(local_size_x = {x}, local_size_y = {y}) in;
                layout(binding = 0, {view}) readonly uniform uimage2D from;
                layout(binding = 1, {view}) writeonly uniform uimage2D to;
                void main() {{
                    ivec2 at = ivec2(gl_GlobalInvocationID);
                    imageStore(to, at, imageLoad(from, at));
                }}"
            ));
            let source = source.expect("it has no zero");
            log::info!("GL compiles a shader to copy textures as {view}");
            // SAFETY: there is one C string.
            unsafe { gl.CreateShaderProgramv(COMPUTE_SHADER, 1, &source.as_ptr()) }
        });
        (answer(|is_linked| gl.GetProgramiv(program, LINK_STATUS, is_linked)) != 0)
            .then_some(program)
    }

    /// Copies a face or a flat texture to another bit for bit, if GL has compiled the shader. Both
    /// must [suit](Name::suits_shader) it, or else GL copies zeros or nothing, and reports no error.
    pub fn copy_by_shader(
        &self,
        ends: [(Name, i32); 2],
        size: [i32; 2],
        format: Format,
    ) -> Option<()> {
        let (gl, index) = (self.compute?, format.texel_bytes().ilog2() as usize);
        gl.UseProgram(self.program(gl, index)?);
        let bind = |ends: [(u32, i32, i32); 2]| {
            for (unit, access) in [(0, READ_ONLY), (1, WRITE_ONLY)] {
                let (texture, level, face) = ends[unit as usize];
                gl.BindImageTexture(unit, texture, level, 0, face, access, VIEWS[index].0);
            }
        };
        bind(ends.map(|(name, face)| (name.number, name.level, face)));
        let [x, y] = [0, 1].map(|axis| (size[axis] as u32).div_ceil(GROUP[axis]));
        gl.DispatchCompute(x, y, 1);
        gl.MemoryBarrier(ALL_BARRIERS);
        // A texture that stayed bound would outlive its deletion.
        bind(Default::default());
        gl.UseProgram(0);
        Some(())
    }

    /// The programs would otherwise last as long as the application's context.
    pub fn delete_programs(&self) {
        for (program, gl) in self
            .programs
            .iter()
            .filter_map(|one| one.get().zip(self.compute))
        {
            gl.DeleteProgram(*program);
        }
    }
}
