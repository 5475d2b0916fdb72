/* The plain forms on x86-64. A fence becomes padding, and a lock prefix one that means nothing. An
 * exchange with memory is locked with no prefix, so it becomes a load and a store, in a stub. */
#include <Zydis/Zydis.h>
#include <string.h>

enum {
    LOCK_PREFIX = 0xf0,
    IGNORED_PREFIX = 0x3e,
    JUMP_OPCODE = 0xe9,
    TRAP_OPCODE = 0xcc,
};

const size_t bb_jump_bytes = 1 + sizeof(int32_t);

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const char *code, size_t most_bytes, struct decoded *decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, most_bytes, &decoded->instruction,
                                               decoded->operands));
}

/* The address that a relative operand stands for; zero for any other. */
static uintptr_t absolute_address(const struct decoded *decoded, size_t index, const char *code) {
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    bool is_relative =
        (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) ||
        (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP);
    ZyanU64 address = 0;
    if (is_relative) {
        ZydisCalcAbsoluteAddress(&decoded->instruction, operand, (uintptr_t)code, &address);
    }
    return address;
}

static bool is_exchange(const struct decoded *decoded) {
    return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_XCHG &&
           decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
}

static enum bb_ordering ordering_of(const struct decoded *decoded) {
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const ZydisDecodedOperand *operands = decoded->operands;
    if (!(decoded->instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) && !is_exchange(decoded)) {
        return mnemonic == ZYDIS_MNEMONIC_MFENCE ? BB_FENCE : BB_UNORDERED;
    }
    bool leaves_stack_as_it_was =
        (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_OR) &&
        operands[0].mem.base == ZYDIS_REGISTER_RSP &&
        operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u == 0;
    return leaves_stack_as_it_was ? BB_FENCE : BB_ATOMIC;
}

bool bb_decode_instruction(const char *code, size_t most_bytes,
                           struct bb_instruction *instruction) {
    struct decoded decoded;
    if (!decode(code, most_bytes, &decoded)) {
        return false;
    }
    ZydisInstructionCategory category = decoded.instruction.meta.category;
    bool is_direct = decoded.instruction.operand_count > 0 &&
                     decoded.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    instruction->bytes = decoded.instruction.length;
    instruction->ordering = ordering_of(&decoded);
    instruction->target = is_direct ? (const char *)absolute_address(&decoded, 0, code) : NULL;
    instruction->is_conditional = category == ZYDIS_CATEGORY_COND_BR;
    instruction->ends_block = category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
                              category == ZYDIS_CATEGORY_UNCOND_BR ||
                              category == ZYDIS_CATEGORY_INTERRUPT;
    instruction->needs_stub = is_exchange(&decoded);
    return true;
}

const char *bb_linked_function(const char *code) {
    struct decoded decoded;
    bool is_valid = decode(code, ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded);
    if (is_valid && decoded.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
        code += decoded.instruction.length;
        is_valid = decode(code, ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded);
    }
    if (!is_valid || decoded.instruction.mnemonic != ZYDIS_MNEMONIC_JMP ||
        decoded.operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY) {
        return NULL;
    }
    const char *const *entry = (const char *const *)absolute_address(&decoded, 0, code);
    return entry ? *entry : NULL;
}

void bb_weaken_in_place(char *code, size_t bytes) {
    struct decoded decoded;
    if (decode(code, bytes, &decoded) && ordering_of(&decoded) == BB_FENCE) {
        ZydisEncoderNopFill(code, bytes);
    } else {
        *(char *)memchr(code, LOCK_PREFIX, bytes) = IGNORED_PREFIX;
    }
}

/* Relative operands are given as addresses. */
static bool emit(char **cursor, ZydisEncoderRequest request) {
    ZyanUSize bytes = ZYDIS_MAX_INSTRUCTION_LENGTH;
    request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    if (!ZYAN_SUCCESS(
            ZydisEncoderEncodeInstructionAbsolute(&request, *cursor, &bytes, (uintptr_t)*cursor))) {
        return false;
    }
    *cursor += bytes;
    return true;
}

/* The old value waits in the last vector register, which a compiler takes only when it has used the
 * other fifteen. A general one would have to be saved, and arithmetic would change the flags. */
static bool emit_exchange(char **cursor, ZydisEncoderOperand memory, ZydisEncoderOperand value) {
    static const ZydisMnemonic inserts[] = {ZYDIS_MNEMONIC_PINSRB, ZYDIS_MNEMONIC_PINSRW,
                                            ZYDIS_MNEMONIC_MOVD, ZYDIS_MNEMONIC_MOVQ};
    static const ZydisMnemonic extracts[] = {ZYDIS_MNEMONIC_PEXTRB, ZYDIS_MNEMONIC_PEXTRW,
                                             ZYDIS_MNEMONIC_MOVD, ZYDIS_MNEMONIC_MOVQ};
    ZydisRegister name = value.reg.value;
    ZydisEncoderOperand spare = {.type = ZYDIS_OPERAND_TYPE_REGISTER,
                                 .reg.value = ZYDIS_REGISTER_XMM15};
    ZydisEncoderOperand lane = {.type = ZYDIS_OPERAND_TYPE_IMMEDIATE};
    ZydisEncoderOperand result = value;
    bool is_partial = memory.mem.size < sizeof(uint32_t);
    if (is_partial) {
        ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
        result.reg.value = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR32, ZydisRegisterGetId(whole));
    }
    size_t size = (size_t)__builtin_ctz(memory.mem.size);
    return (name < ZYDIS_REGISTER_AH || name > ZYDIS_REGISTER_BH) &&
           emit(cursor, (ZydisEncoderRequest){.mnemonic = inserts[size],
                                              .operand_count = 2 + is_partial,
                                              .operands = {spare, memory, lane}}) &&
           emit(cursor, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_MOV,
                                              .operand_count = 2,
                                              .operands = {memory, value}}) &&
           emit(cursor, (ZydisEncoderRequest){.mnemonic = extracts[size],
                                              .operand_count = 2 + is_partial,
                                              .operands = {result, spare, lane}});
}

static bool emit_plain_form(char **cursor, const struct decoded *decoded, const char *code) {
    ZydisEncoderRequest request;
    if (ordering_of(decoded) == BB_FENCE) {
        return true;
    }
    if (!ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(
            &decoded->instruction, decoded->operands, decoded->instruction.operand_count_visible,
            &request))) {
        return false;
    }
    for (size_t index = 0; index < request.operand_count; index++) {
        uintptr_t address = absolute_address(decoded, index, code);
        if (address && request.operands[index].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            request.operands[index].mem.displacement = (ZyanI64)address;
        } else if (address) {
            request.operands[index].imm.u = address;
            request.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
            request.branch_width = ZYDIS_BRANCH_WIDTH_32;
        }
    }
    request.prefixes &= ~ZYDIS_ATTRIB_HAS_LOCK;
    if (is_exchange(decoded)) {
        return !request.prefixes && emit_exchange(cursor, request.operands[0], request.operands[1]);
    }
    return emit(cursor, request);
}

static void write_jump(char *code, const char *target) {
    int32_t distance = (int32_t)(target - (code + bb_jump_bytes));
    code[0] = (char)JUMP_OPCODE;
    memcpy(code + 1, &distance, sizeof distance);
}

size_t bb_weaken_in_stub(char *code, size_t bytes, char *stub) {
    char *cursor = stub;
    struct decoded decoded;
    for (size_t done = 0; done < bytes; done += decoded.instruction.length) {
        if (!decode(code + done, bytes - done, &decoded) ||
            !emit_plain_form(&cursor, &decoded, code + done)) {
            return 0;
        }
    }
    write_jump(cursor, code + bytes);
    memset(code, TRAP_OPCODE, bytes);
    write_jump(code, stub);
    return (size_t)(cursor - stub) + bb_jump_bytes;
}
