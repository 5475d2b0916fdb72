package jdk.test.whitebox;

import java.lang.reflect.Executable;

/**
 * The JVM binds these to its own diagnostics, if a class of this name is on the boot class path.
 * It warns of each further diagnostic that is not declared here.
 */
public final class WhiteBox {
    static {
        registerNatives();
    }

    private static native void registerNatives();

    public native long getObjectAddress0(Object object);

    public native boolean isObjectInOldGen0(Object object);

    public native int getMethodCompilationLevel0(Executable method, boolean isOnStackReplacement);
}
